#pragma once

#include <array>
#include <utility>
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
    Gap(NodeSet set, Count count)
        : nodes(std::move(set)),
          span{nodes.front(), nodes.runs().back().end},
          size(static_cast<NodeId>(count)) {}

    NodeSet nodes;
    /// These two spare most searches a look at the runs.
    NodeRun span;
    NodeId size;
  };
  using Tree = IntervalTree<Gap>;
  /// By length, the longest first. In one tree, the few long gaps that cover an instant would each
  /// lie among many short ones that are long past. Most gaps are slivers that no request fits.
  using Trees = std::array<Tree, 6>;

  /// Nodes that are about to join a gap.
  struct Piece {
    Interval interval;
    NodeRun run;
  };

  /// Every node is free at every time.
  explicit FreeGaps(NodeId nodes);
  /// With just these gaps.
  FreeGaps(NodeId nodes, std::vector<Piece> pieces);

  const Trees& trees() const { return trees_; }
  /// Visits the matching gaps in no particular order.
  template <class Visitor>
  void for_each(IntervalFilter filter, Visitor visit) const {
    for (const Tree& tree : trees_) {
      for (auto gap = tree.select(filter); !gap.done(); ++gap) {
        visit(gap->interval, gap->value);
      }
    }
  }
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
    Interval gap;
    NodeSet nodes;
  };

  template <class Predicate>
  std::vector<Hit> hits(const NodeSet& nodes, IntervalFilter filter, Count enough,
                        Predicate wanted) const;
  std::vector<Piece> stretch(const NodeSet& nodes, Interval interval, IntervalFilter neighbours);
  Tree& tree_for(Interval gap);
  void remove(const Hit& hit);
  void add(std::vector<Piece> pieces);

  NodeSet all_;
  Trees trees_;
};

}  // namespace tutti::sites
