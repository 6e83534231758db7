#include "sites/calendar/sweep.hpp"

#include <algorithm>

namespace tutti::sites {

Count Sweep::count_at(Instant start, Count enough) {
  if (!gap_) {
    jump_to(start);
  } else {
    // A jump must open every gap again, so walk for as long as that would take.
    for (std::size_t patience = open_.size() + 8; patience > 0 && next_rise() < start; --patience) {
      open_gap(start);
    }
    if (next_rise() < start) {
      jump_to(start);
    }
  }
  while (!open_.empty() && open_.front().last_start < start) {
    count_ -= open_.front().nodes;
    std::ranges::pop_heap(open_, std::ranges::greater{}, &Open::last_start);
    open_.pop_back();
  }
  while (count_ < enough && next_rise() <= start) {
    open_gap(start);
  }
  return count_;
}

void Sweep::jump_to(Instant start) {
  gap_ = gaps_.tree().select({.min_end = start + duration_, .min_length = duration_});
  open_.clear();
  count_ = 0;
}

void Sweep::open_gap(Instant start) {
  const Instant last_start = (*gap_)->interval().end - duration_;
  if (last_start >= start) {
    const FreeGaps::Gap& gap = (*gap_)->value();
    if (const Count nodes = every_node_ ? gap.size : gap.nodes.common(nodes_); nodes > 0) {
      count_ += nodes;
      open_.push_back({last_start, nodes});
      std::ranges::push_heap(open_, std::ranges::greater{}, &Open::last_start);
    }
  }
  ++*gap_;
}

}  // namespace tutti::sites
