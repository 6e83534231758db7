#include "sites/calendar/free_gaps.hpp"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

namespace tutti::sites {

FreeGaps::FreeGaps(NodeId nodes) : all_(NodeSet::range(0, nodes)) {
  if (nodes > 0) {
    tree_.insert({dawn, dusk}, {all_, nodes});
  }
}

bool FreeGaps::take(const NodeSet& nodes, Interval interval) {
  if (interval.empty()) {
    return true;
  }
  // Far fewer gaps cover an interval than overlap it, and they usually hold all the nodes.
  std::vector<Hit> hits;
  Count missing = nodes.size();
  for (auto gap = tree_.select(IntervalFilter::covering(interval)); missing > 0 && !gap.done();
       ++gap) {
    if (NodeSet common = gap->value().nodes & nodes; !common.empty()) {
      missing -= common.size();
      hits.push_back({&*gap, std::move(common)});
    }
  }
  if (missing > 0) {
    hits.clear();
    for (Tree::Item& gap : tree_.select(IntervalFilter::overlapping(interval))) {
      if (NodeSet common = gap.value().nodes & nodes; !common.empty()) {
        hits.push_back({&gap, std::move(common)});
      }
    }
  }
  std::vector<Piece> remainders;
  for (const Hit& hit : hits) {
    const Interval gap = hit.gap->interval();
    for (const Interval side : {Interval{gap.start, interval.start}, {interval.end, gap.end}}) {
      if (!side.empty()) {
        for (const NodeRun run : hit.nodes.runs()) {
          remainders.push_back({side, run});
        }
      }
    }
    remove(hit);
  }
  add(std::move(remainders));
  return missing == 0;
}

Interval FreeGaps::give(const NodeSet& nodes, Interval interval) {
  const std::vector<Piece> earlier =
      stretch(nodes, interval, {.max_start = interval.start, .min_end = interval.start});
  const std::vector<Piece> later =
      stretch(nodes, interval, {.min_start = interval.end, .max_start = interval.end});
  std::vector<Piece> joined;
  Interval hull = interval;
  for (auto one = earlier.begin(), other = later.begin(); one != earlier.end();) {
    const NodeRun run{std::max(one->run.begin, other->run.begin),
                      std::min(one->run.end, other->run.end)};
    joined.push_back({{one->interval.start, other->interval.end}, run});
    hull = {std::min(hull.start, one->interval.start), std::max(hull.end, other->interval.end)};
    one += one->run.end == run.end ? 1 : 0;
    other += other->run.end == run.end ? 1 : 0;
  }
  add(std::move(joined));
  return hull;
}

/// Takes the nodes out of the gaps that touch the interval on one side. Returns all the nodes in
/// order, each with that gap, or with `interval` if it has none.
std::vector<FreeGaps::Piece> FreeGaps::stretch(const NodeSet& nodes, Interval interval,
                                               IntervalFilter neighbours) {
  std::vector<Hit> hits;
  for (Tree::Item& gap : tree_.select(neighbours)) {
    if (!gap.interval().overlaps(interval)) {
      if (NodeSet common = gap.value().nodes & nodes; !common.empty()) {
        hits.push_back({&gap, std::move(common)});
      }
    }
  }
  std::vector<Piece> pieces;
  std::vector<NodeRun> found;
  for (const Hit& hit : hits) {
    for (const NodeRun run : hit.nodes.runs()) {
      pieces.push_back({hit.gap->interval(), run});
      found.push_back(run);
    }
    remove(hit);
  }
  const NodeSet alone = nodes - NodeSet::of_runs(std::move(found));
  for (const NodeRun run : alone.runs()) {
    pieces.push_back({interval, run});
  }
  std::ranges::sort(pieces, {}, [](const Piece& piece) { return piece.run.begin; });
  return pieces;
}

void FreeGaps::remove(const Hit& hit) {
  Gap& gap = hit.gap->value();
  gap.size -= hit.nodes.size();
  if (gap.size == 0) {
    tree_.erase(*hit.gap);
  } else {
    gap.nodes -= hit.nodes;
  }
}

/// In one batch, since adding many nodes to one gap one by one takes quadratic time.
void FreeGaps::add(std::vector<Piece> pieces) {
  std::ranges::sort(pieces, {}, [](const Piece& piece) {
    return std::tuple{piece.interval.start, piece.interval.end, piece.run.begin};
  });
  for (auto piece = pieces.begin(); piece != pieces.end();) {
    const Interval interval = piece->interval;
    NodeSet nodes;
    for (; piece != pieces.end() && piece->interval == interval; ++piece) {
      nodes.append(piece->run);
    }
    const Count size = nodes.size();
    if (Tree::Item* gap = tree_.find(interval)) {
      gap->value().nodes |= nodes;
      gap->value().size += size;
    } else {
      tree_.insert(interval, {std::move(nodes), size});
    }
  }
}

/// Gaps that have begun are dated back to the dawn, so that those with the same end become one.
void FreeGaps::forget_before(Instant instant) {
  std::vector<const Tree::Item*> begun;
  std::vector<Piece> pieces;
  for (const Tree::Item& gap : tree_.select({.max_start = instant})) {
    if (gap.interval().end <= instant) {
      begun.push_back(&gap);
    } else if (gap.interval().start != dawn) {
      begun.push_back(&gap);
      for (const NodeRun run : gap.value().nodes.runs()) {
        pieces.push_back({{dawn, gap.interval().end}, run});
      }
    }
  }
  for (const Tree::Item* gap : begun) {
    tree_.erase(*gap);
  }
  add(std::move(pieces));
}

NodeSet FreeGaps::lowest_free(const NodeSet& among, Interval interval, Count most) const {
  if (among.empty()) {
    return {};
  }
  // Merges the gaps' runs lazily, since a request rarely needs more than a few of them.
  struct Head {
    NodeId lowest = 0;
    std::span<const NodeRun> runs;
  };
  std::vector<Head> heads;
  for (const Tree::Item& gap : tree_.select(IntervalFilter::covering(interval))) {
    heads.push_back({gap.value().nodes.front(), gap.value().nodes.runs()});
  }
  std::ranges::make_heap(heads, std::ranges::greater{}, &Head::lowest);
  NodeSet found;
  auto wanted = among.runs().begin();
  while (most > 0 && !heads.empty() && wanted != among.runs().end()) {
    std::ranges::pop_heap(heads, std::ranges::greater{}, &Head::lowest);
    Head& head = heads.back();
    const NodeRun run = head.runs.front();
    for (; wanted != among.runs().end() && wanted->begin < run.end; ++wanted) {
      const NodeId begin = std::max(run.begin, wanted->begin);
      const Count size = std::clamp(Count{std::min(run.end, wanted->end)} - begin, Count{0}, most);
      found.append({begin, begin + static_cast<NodeId>(size)});
      most -= size;
      if (wanted->end > run.end) {
        break;
      }
    }
    head.runs = head.runs.subspan(1);
    if (head.runs.empty()) {
      heads.pop_back();
    } else {
      head.lowest = head.runs.front().begin;
      std::ranges::push_heap(heads, std::ranges::greater{}, &Head::lowest);
    }
  }
  return found;
}

}  // namespace tutti::sites
