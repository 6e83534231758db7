#pragma once

#include <optional>
#include <vector>

#include "sites/calendar/free_gaps.hpp"

namespace tutti::sites {

/// Moves forward through the starts, counting the nodes of a set that are free for a duration.
/// The gaps must not change meanwhile.
class Sweep {
 public:
  Sweep(const FreeGaps& gaps, const NodeSet& nodes, Duration duration)
      : gaps_(gaps), nodes_(nodes), duration_(duration), every_node_(nodes == gaps.all()) {}

  /// The count at a start that is no earlier than the last. It may stop counting at `enough`,
  /// after which the sweep is of no more use.
  Count count_at(Instant start, Count enough);
  /// The next start at which the count may rise.
  Instant next_rise() const { return (*gap_).done() ? dusk : (*gap_)->interval().start; }

 private:
  struct Open {
    Instant last_start{};
    Count nodes = 0;
  };

  void jump_to(Instant start);
  void open_gap(Instant start);

  const FreeGaps& gaps_;
  const NodeSet& nodes_;
  Duration duration_;
  bool every_node_;
  std::optional<FreeGaps::Tree::Cursor<const FreeGaps::Tree::Item>> gap_;
  /// A heap of the gaps that are counted, the first to close on top.
  std::vector<Open> open_;
  Count count_ = 0;
};

}  // namespace tutti::sites
