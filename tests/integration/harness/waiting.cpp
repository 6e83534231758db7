#include "tests/integration/harness/waiting.hpp"

#include <stdexcept>
#include <string>

namespace tutti::harness {

void wait_until(std::string_view what, const std::function<bool()>& condition, Millis limit) {
  if (!eventually(condition, limit)) {
    throw std::runtime_error("Gave up waiting until " + std::string(what));
  }
}

}  // namespace tutti::harness
