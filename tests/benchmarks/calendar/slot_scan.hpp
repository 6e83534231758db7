#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "protocol/time.hpp"
#include "sites/calendar/node_set.hpp"

namespace tutti::benchmarks {

/// The peer: time is cut into slots wherever a booking starts or ends, and each slot has a bitmap
/// of its free nodes. A search intersects the bitmaps from each slot on, until too few are left.
class SlotScan {
 public:
  struct Booking {
    sites::NodeSet nodes;
    Interval interval;
  };

  explicit SlotScan(sites::NodeId nodes);

  /// Gives up, and books nothing, once it has intersected `most_bitmaps`.
  std::optional<Booking> book(Count count, Duration duration, Instant from, Count most_bitmaps);
  /// Makes a booking that is known to fit, without a search.
  void take(const Booking& booking) { mark(booking, false); }
  void cancel(const Booking& booking) { mark(booking, true); }

 private:
  using Bitmap = std::vector<std::uint64_t>;
  struct Slot {
    Bitmap free;
    Count count = 0;
  };
  using Slots = std::map<Instant, Slot>;

  Slots::iterator cut_at(Instant instant);
  void mark(const Booking& booking, bool free);

  Slots slots_;
};

}  // namespace tutti::benchmarks
