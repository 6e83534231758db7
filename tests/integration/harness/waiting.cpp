#include "tests/integration/harness/waiting.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <thread>

namespace tutti::harness {

bool eventually(const std::function<bool()>& condition, Millis limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (Millis pause{1}; !condition(); pause = std::min(2 * pause, Millis{25})) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(pause);
  }
  return true;
}

void wait_until(std::string_view what, const std::function<bool()>& condition, Millis limit) {
  if (!eventually(condition, limit)) {
    throw std::runtime_error("Gave up waiting until " + std::string(what));
  }
}

}  // namespace tutti::harness
