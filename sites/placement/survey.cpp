#include "sites/placement/survey.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tutti::sites {
namespace {

Lot empty_lot(const Lane& lane) { return {.lane = &lane, .node_slots = lane.pool->config.slots}; }

Lot idle_lot(const Lane& lane) {
  Lot lot = empty_lot(lane);
  lot.free = lot.reclaimed = {lot.node_slots, lane.room_when_idle()};
  return lot;
}

Lot::Space space_among(const Lane& lane, const Uses& uses, Interval start) {
  const Lane::Room room = lane.room_among(uses, start);
  return {room.slots.least(), room.tasks.least()};
}

}  // namespace

Lots::iterator Lots::split_at(NodeId node) {
  const auto next = lower_bound(node);
  if (next == begin() || std::prev(next)->second.end <= node) {
    return next;
  }
  Lot& lower = std::prev(next)->second;
  const auto upper = emplace_hint(next, node, lower);
  lower.end = node;
  return upper;
}

Survey::Survey(const Scope& scope, Instant start, const std::vector<Count>& counts,
               const Candidates& preferred)
    : scope_(scope), interval_{start, start + scope.need().duration}, own_(scope.need().own) {
  const Occupancy& occupancy = scope.occupancy();
  std::vector<NodeId> wished;
  for (const std::vector<Candidate>& candidates : preferred) {
    std::ranges::transform(candidates, std::back_inserter(wished), &Candidate::node);
  }
  NodeSet favoured = NodeSet::of(wished);
  if (own_) {
    own_ = without_nodes(*own_, occupancy.states().down);
    favoured |= own_->nodes();
  }
  for (const Lane& lane : scope.lanes()) {
    add_lane(lane, counts.at(lane.selector), favoured);
  }
  if (own_ && scope.need().must_keep) {
    withhold_added_slots();
  }
  if (!scope.quotas().empty()) {
    const Uses uses = occupancy.uses(interval_);
    for (const Quota& quota : scope.quotas()) {
      quotas_left_.push_back(quota.left(occupancy, uses, interval_));
    }
  }
}

Survey::Survey(const Scope& scope) : scope_(scope), interval_{Instant{}, forever} {
  for (const Lane& lane : scope.lanes()) {
    add(lane.nodes, idle_lot(lane));
  }
  for (const Quota& quota : scope.quotas()) {
    quotas_left_.emplace_back(interval_.start, quota.most);
  }
}

void Survey::add_lane(const Lane& lane, Count count, const NodeSet& favoured) {
  const Occupancy& occupancy = scope_.occupancy();
  const NodeSet& off = occupancy.states().powered_off;
  const Interval start{interval_.start, interval_.start + Duration{1}};
  const NodeSet usable = scope_.usable(lane, start.start);

  std::vector<Segment> mixed = lane.mixed_segments(occupancy, usable, start, true);
  const NodeSet plain = usable - nodes_of(mixed);
  for (Segment& segment : mixed) {
    Lot lot = empty_lot(lane);
    const Uses& uses = uses_.emplace_back(std::move(segment.uses));
    lot.uses = &uses;
    lot.free = lot.reclaimed = space_among(lane, uses, start);
    if (!lane.terms->preemptible && std::ranges::any_of(uses, &Use::borrowed)) {
      lot.reclaimed = space_among(lane, without_borrowers(uses), start);
    }
    add(NodeSet::range(segment.run.begin, segment.run.end), lot);
  }

  const auto idle = [&](const NodeSet& among, Count most) {
    return occupancy.calendar().lowest_free(among, lane.reach(start), most);
  };
  const NodeSet idle_favoured = idle(plain & favoured, countless);
  add(idle_favoured, idle_lot(lane));
  const NodeSet others = plain - favoured;
  const NodeSet idle_on = idle(others - off, count);
  add(idle_on, idle_lot(lane));
  add(idle(others & off, count - idle_on.size()), idle_lot(lane));
  // A repair keeps its own nodes even where they have no room.
  add((favoured & lane.nodes) - (usable - plain) - idle_favoured, empty_lot(lane));
}

void Survey::add(const NodeSet& nodes, Lot lot) {
  const auto add_runs = [&](const NodeSet& alike) {
    for (const NodeRun run : alike.runs()) {
      lot.end = run.end;
      lots_.emplace_hint(lots_.end(), run.begin, lot);
    }
  };
  const NodeSet& off = scope_.occupancy().states().powered_off;
  if (!nodes.intersects(off)) {
    add_runs(nodes);
    return;
  }
  add_runs(nodes - off);
  lot.powered_off = true;
  add_runs(nodes & off);
}

/// A running reservation does not get the slots that a reload has added to its nodes.
void Survey::withhold_added_slots() {
  for (const Holding& holding : own_->holdings) {
    for (const NodeRun run : holding.nodes.runs()) {
      lots_.for_each_in(run, [&](Lots::iterator place) {
        Lot& lot = place->second;
        if (!lot.lane->pool->exclusive()) {
          return;
        }
        lot.node_slots = std::min(lot.node_slots, holding.node_slots);
        if (holding.tasks > 0) {
          const Count most = lot.lane->tasks_in(lot.node_slots);
          lot.free.tasks = std::min(lot.free.tasks, most);
          lot.reclaimed.tasks = std::min(lot.reclaimed.tasks, most);
        }
      });
    }
  }
}

}  // namespace tutti::sites
