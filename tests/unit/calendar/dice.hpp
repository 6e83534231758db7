#pragma once

#include <cstdint>
#include <iterator>
#include <ostream>
#include <random>

#include "protocol/time.hpp"
#include "sites/calendar/node_set.hpp"

namespace tutti::sites {

inline Instant second(Count count) { return Instant{Duration{1'800'000'000 + count}}; }
inline Count seconds_of(Instant instant) { return (instant - second(0)).count(); }

inline void PrintTo(const NodeSet& nodes, std::ostream* out) {
  for (const NodeRun run : nodes.runs()) {
    *out << '[' << run.begin << ',' << run.end << ')';
  }
}

/// The same throws from the same seed, with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// Both ends included.
  Count between(Count least, Count most) {
    return least + static_cast<Count>(engine_() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool one_in(Count count) { return between(1, count) == 1; }

  template <class Items>
  auto& one_of(Items& items) {
    return *std::next(std::begin(items), between(0, std::ssize(items) - 1));
  }

  NodeSet some_of(const NodeSet& nodes, Count one_in_this_many) {
    NodeSet some;
    for (const NodeId node : nodes.ids()) {
      if (one_in(one_in_this_many)) {
        some.append({node, node + 1});
      }
    }
    return some;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tutti::sites
