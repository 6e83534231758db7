#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "protocol/ids.hpp"

namespace tutti::sites {

/// A node's place in the site file, from 0. A reload may renumber nodes, so it is never stored.
using NodeId = std::uint32_t;

/// The nodes from `begin` up to, and without, `end`.
struct NodeRun {
  NodeId begin = 0;
  NodeId end = 0;

  Count size() const { return end - begin; }
  auto operator<=>(const NodeRun&) const = default;
};

/// A set of nodes, whose cost grows with its runs of neighbours and not with its size.
class NodeSet {
 public:
  NodeSet() = default;
  NodeSet(std::initializer_list<NodeId> nodes) : NodeSet(of(nodes)) {}

  static NodeSet range(NodeId begin, NodeId end);
  /// These two take any order, and repeats.
  static NodeSet of(std::span<const NodeId> nodes);
  static NodeSet of_runs(std::vector<NodeRun> runs);

  bool empty() const { return runs_.empty(); }
  Count size() const;
  /// Ascending, with a hole between each and the next.
  const std::vector<NodeRun>& runs() const { return runs_; }
  std::vector<NodeId> ids() const;
  /// The set must not be empty.
  NodeId front() const { return runs_.front().begin; }

  /// The first `count` nodes, or all if there are fewer.
  NodeSet lowest(Count count) const;

  bool contains(NodeId node) const;
  bool intersects(const NodeSet& other) const;
  /// The size of the intersection.
  Count common(const NodeSet& other) const;

  /// Adds a run that begins no lower than any run in the set.
  void append(NodeRun run);

  friend NodeSet operator|(const NodeSet& left, const NodeSet& right);
  friend NodeSet operator&(const NodeSet& left, const NodeSet& right);
  friend NodeSet operator-(const NodeSet& left, const NodeSet& right);
  NodeSet& operator|=(const NodeSet& other) { return *this = *this | other; }
  NodeSet& operator&=(const NodeSet& other) { return *this = *this & other; }
  NodeSet& operator-=(const NodeSet& other) { return *this = *this - other; }
  auto operator<=>(const NodeSet&) const = default;

 private:
  std::vector<NodeRun> runs_;
};

}  // namespace tutti::sites
