#pragma once

#include <vector>

#include "sites/calendar/interval_tree.hpp"
#include "sites/calendar/node_set.hpp"

namespace tutti::sites {

/// When each node is free, as one record for all the nodes whose gap is the same. A node's gaps
/// never touch, so it is free throughout an interval exactly when one of them covers it. A count
/// of free nodes at each instant would not do: they need not be the same nodes.
class FreeGaps {
 public:
  struct Gap {
    NodeSet nodes;
    Count size = 0;
  };
  using Tree = IntervalTree<Gap>;

  /// Every node is free at every time.
  explicit FreeGaps(NodeId nodes);

  const Tree& tree() const { return tree_; }
  const NodeSet& all() const { return all_; }

  /// Returns whether all of it was free.
  bool take(const NodeSet& nodes, Interval interval);
  /// All of it must be taken. Returns an interval that covers the gaps that it joins.
  Interval give(const NodeSet& nodes, Interval interval);
  void forget_before(Instant instant);

  /// The lowest `most` of these nodes that are free throughout the interval.
  NodeSet lowest_free(const NodeSet& among, Interval interval, Count most) const;

 private:
  /// Nodes that are about to leave a gap.
  struct Hit {
    Tree::Item* gap = nullptr;
    NodeSet nodes;
  };
  /// Nodes that are about to join one.
  struct Piece {
    Interval interval;
    NodeRun run;
  };

  std::vector<Piece> stretch(const NodeSet& nodes, Interval interval, IntervalFilter neighbours);
  void remove(const Hit& hit);
  void add(std::vector<Piece> pieces);

  NodeSet all_;
  Tree tree_;
};

}  // namespace tutti::sites
