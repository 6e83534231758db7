#pragma once

#include <map>
#include <vector>

#include "sites/calendar/free_gaps.hpp"

namespace tutti::sites {

/// Works out all the gaps in one pass over the bookings in order of start. To take each booking
/// from `FreeGaps` instead means searching the gaps around it, thousands on a large site.
class GapBuilder {
 public:
  explicit GapBuilder(NodeId nodes);

  /// No booking may start before the one that came last. Returns whether all of it was free.
  bool take(const NodeSet& nodes, Interval interval);
  FreeGaps finish() &&;

 private:
  using Frontier = std::map<NodeId, Instant>;

  Frontier::iterator split_at(NodeId node);

  /// The nodes from each key up to the next are free from that instant on. The last key is the end.
  Frontier free_from_;
  std::vector<FreeGaps::Piece> pieces_;
};

}  // namespace tutti::sites
