#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace tutti::simulation {

/// The same seed gives the same throws with every standard library, which its distributions do not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }

  bool one_in(std::int64_t count) { return between(1, count) == 1; }

  template <class Items>
  auto& pick(Items& items) {
    return *std::next(std::begin(items), between(0, std::ssize(items) - 1));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tutti::simulation
