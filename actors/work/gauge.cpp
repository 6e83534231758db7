#include "actors/work/gauge.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <utility>

namespace tutti::actors {
namespace {

constexpr std::chrono::seconds disk_reading_interval{10};

/// Of one core on a chain of multiplications and additions. The best of several short tries is the
/// one that nothing interrupted.
template <class Number>
double operations_per_second(Number factor) {
  constexpr int steps = 50'000;
  // Volatile, so that the compiler neither knows the input nor drops the result.
  volatile Number opaque = factor;
  std::chrono::duration<double> best{1};
  for (int attempt = 0; attempt < 5; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const Number operand = opaque;
    Number value = operand;
    for (int step = 0; step < steps; ++step) {
      value = value * operand + operand;
    }
    opaque = value;
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
    opaque = factor;
  }
  return 2 * steps / std::max(best.count(), 1e-9);
}

Bytes room_in(const std::string& folder) {
  std::error_code error;
  const std::uintmax_t available = std::filesystem::space(folder, error).available;
  return error ? 0 : static_cast<Bytes>(available);
}

}  // namespace

Gauge::Gauge(Mailbox mailbox, std::string folder, std::function<void(sites::work::Abilities)> told)
    : thread_([box = std::move(mailbox), path = std::move(folder),
               tell = std::move(told)](const std::stop_token& stop) {
        sites::work::Abilities abilities{operations_per_second(0.5),
                                         operations_per_second(std::uint64_t{0x9e3779b9})};
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any pause;
        while (!stop.stop_requested()) {
          abilities.disk_free = room_in(path);
          box.post([tell, abilities] { tell(abilities); });
          pause.wait_for(lock, stop, disk_reading_interval, [] { return false; });
        }
      }) {}

}  // namespace tutti::actors
