#include "sites/calendar/node_set.hpp"

#include <algorithm>
#include <iterator>

namespace tutti::sites {
namespace {

using RunIterator = std::vector<NodeRun>::const_iterator;

/// The first run that reaches past `node`. It is usually near, but a small set must not pay for
/// the length of a large one.
RunIterator skip_runs(RunIterator run, RunIterator end, NodeId node) {
  for (int near = 0; near < 4; ++near, ++run) {
    if (run == end || run->end > node) {
      return run;
    }
  }
  return std::partition_point(run, end, [node](NodeRun other) { return other.end <= node; });
}

/// Calls `visit` with each run of the intersection, for as long as it returns true.
template <class Visit>
void visit_common_runs(const std::vector<NodeRun>& left, const std::vector<NodeRun>& right,
                       Visit visit) {
  auto one = left.begin();
  auto other = right.begin();
  while (one != left.end() && other != right.end()) {
    if (one->end <= other->begin) {
      one = skip_runs(one + 1, left.end(), other->begin);
    } else if (other->end <= one->begin) {
      other = skip_runs(other + 1, right.end(), one->begin);
    } else if (visit(NodeRun{std::max(one->begin, other->begin), std::min(one->end, other->end)})) {
      ++(one->end < other->end ? one : other);
    } else {
      return;
    }
  }
}

}  // namespace

NodeSet NodeSet::range(NodeId begin, NodeId end) {
  NodeSet set;
  set.append({begin, end});
  return set;
}

NodeSet NodeSet::of(std::span<const NodeId> nodes) {
  std::vector<NodeRun> runs;
  for (const NodeId node : nodes) {
    if (!runs.empty() && runs.back().end == node) {
      ++runs.back().end;
    } else {
      runs.push_back({node, node + 1});
    }
  }
  return of_runs(std::move(runs));
}

NodeSet NodeSet::of_runs(std::vector<NodeRun> runs) {
  if (!std::ranges::is_sorted(runs, {}, &NodeRun::begin)) {
    std::ranges::sort(runs, {}, &NodeRun::begin);
  }
  NodeSet set;
  set.runs_.reserve(runs.size());
  for (const NodeRun run : runs) {
    set.append(run);
  }
  set.runs_.shrink_to_fit();
  return set;
}

Count NodeSet::size() const {
  Count size = 0;
  for (const NodeRun run : runs_) {
    size += run.size();
  }
  return size;
}

std::vector<NodeId> NodeSet::ids() const {
  std::vector<NodeId> ids;
  ids.reserve(static_cast<std::size_t>(size()));
  for (const NodeRun run : runs_) {
    for (NodeId node = run.begin; node < run.end; ++node) {
      ids.push_back(node);
    }
  }
  return ids;
}

NodeSet NodeSet::lowest(Count count) const {
  NodeSet taken;
  for (auto run = runs_.begin(); run != runs_.end() && count > 0; ++run) {
    taken.append({run->begin, run->begin + static_cast<NodeId>(std::min(count, run->size()))});
    count -= run->size();
  }
  return taken;
}

bool NodeSet::contains(NodeId node) const {
  const auto run = skip_runs(runs_.begin(), runs_.end(), node);
  return run != runs_.end() && run->begin <= node;
}

bool NodeSet::intersects(const NodeSet& other) const {
  bool found = false;
  visit_common_runs(runs_, other.runs_, [&](NodeRun) {
    found = true;
    return false;
  });
  return found;
}

Count NodeSet::common(const NodeSet& other) const {
  Count size = 0;
  visit_common_runs(runs_, other.runs_, [&](NodeRun run) {
    size += run.size();
    return true;
  });
  return size;
}

void NodeSet::append(NodeRun run) {
  if (run.begin >= run.end) {
    return;
  }
  if (!runs_.empty() && run.begin <= runs_.back().end) {
    runs_.back().end = std::max(runs_.back().end, run.end);
  } else {
    runs_.push_back(run);
  }
}

NodeSet operator|(const NodeSet& left, const NodeSet& right) {
  std::vector<NodeRun> runs;
  runs.reserve(left.runs_.size() + right.runs_.size());
  std::merge(left.runs_.begin(), left.runs_.end(), right.runs_.begin(), right.runs_.end(),
             std::back_inserter(runs));
  return NodeSet::of_runs(std::move(runs));
}

NodeSet operator&(const NodeSet& left, const NodeSet& right) {
  NodeSet both;
  visit_common_runs(left.runs_, right.runs_, [&](NodeRun run) {
    both.runs_.push_back(run);
    return true;
  });
  return both;
}

NodeSet operator-(const NodeSet& left, const NodeSet& right) {
  NodeSet rest;
  rest.runs_.reserve(left.runs_.size());
  auto hole = right.runs_.begin();
  for (auto next = left.runs_.begin(); next != left.runs_.end();) {
    // The runs before the next hole are copied in one go.
    hole = skip_runs(hole, right.runs_.end(), next->begin);
    const auto touched = hole == right.runs_.end() ? left.runs_.end()
                                                   : skip_runs(next, left.runs_.end(), hole->begin);
    rest.runs_.insert(rest.runs_.end(), next, touched);
    if (touched == left.runs_.end()) {
      break;
    }
    for (NodeRun run = *touched; run.begin < run.end; run.begin = hole->end) {
      hole = skip_runs(hole, right.runs_.end(), run.begin);
      if (hole == right.runs_.end() || hole->begin >= run.end) {
        rest.runs_.push_back(run);
        break;
      }
      rest.append({run.begin, hole->begin});
    }
    next = touched + 1;
  }
  if (rest.runs_.size() < rest.runs_.capacity() / 4) {
    rest.runs_.shrink_to_fit();
  }
  return rest;
}

}  // namespace tutti::sites
