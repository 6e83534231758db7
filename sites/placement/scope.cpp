#include "sites/placement/scope.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "protocol/time_text.hpp"

namespace tutti::sites {
namespace {

const char* field_for_shared_nodes(const TaskShape& shape) {
  if (shape.max_tasks_per_node) {
    return "max_tasks_per_node";
  }
  if (shape.tasks_per_slot) {
    return "tasks_per_slot";
  }
  return shape.memory_per_task ? "memory_per_task" : nullptr;
}

std::optional<Error> why_pass_over(const Lane& lane) {
  if (!lane.terms->tasks) {
    return std::nullopt;
  }
  const TaskShape& shape = *lane.terms->tasks;
  const PoolConfig& pool = lane.pool->config;
  if (const char* field = field_for_shared_nodes(shape);
      field != nullptr && lane.pool->exclusive()) {
    return Error{
        Reason::invalid,
        fmt::format("{} conflicts with the {} policy of pool '{}'. Leave it out, or name a "
                    "stacked or balanced pool.",
                    field, pool.policy == Policy::exclusive ? "exclusive" : "exclusive-consumer",
                    pool.name),
        field};
  }
  if (shape.slots_per_task > pool.slots) {
    return Error{
        Reason::impossible,
        fmt::format("A task of {} slots fits on no node of pool '{}', whose nodes have {}.",
                    shape.slots_per_task, pool.name, pool.slots)};
  }
  if (lane.room_when_idle() > 0) {
    return std::nullopt;
  }
  return Error{Reason::impossible,
               pool.memory
                   ? fmt::format("memory_per_task is more than the {} of a node of pool '{}'.",
                                 format_size(*pool.memory), pool.name)
                   : fmt::format("Pool '{}' states no memory, so it cannot book memory_per_task.",
                                 pool.name)};
}

}  // namespace

Scope::Scope(const Occupancy& occupancy, const Need& need) : occupancy_(occupancy), need_(need) {
  add_lanes();
  if (need.unlimited) {
    return;
  }
  const Terms& terms = need.terms;
  quotas_ =
      limits_on_nodes(occupancy.limits(), terms.owner, terms.preemptible || need.spares_borrowers);
  for (const Lane& lane : lanes_) {
    if (const auto share = lane.pool->share_of(terms.consumer); share && !terms.preemptible) {
      quotas_.push_back({Quota::Kind::share, *share, terms.consumer, lane.pool});
    }
  }
}

void Scope::add_lanes() {
  const Inventory& inventory = occupancy_.inventory();
  for (std::size_t selector = 0; selector < selectors(); ++selector) {
    const NodeSet selected = inventory.select(need_.selectors[selector]);
    const std::size_t before = lanes_.size();
    std::optional<Error> reason;
    for (const Pool& pool : inventory.pools()) {
      Lane lane{selector, &pool, selected & pool.nodes, &need_.terms,
                need_.duration + pool.config.gap};
      if (lane.nodes.empty() || std::ranges::count(lanes_, &pool, &Lane::pool) > 0) {
        continue;
      }
      if (auto error = why_pass_over(lane); !error) {
        lanes_.push_back(std::move(lane));
      } else if (!reason || error->reason < reason->reason) {
        reason = std::move(error);
      }
    }
    if (lanes_.size() == before && !passed_over_) {
      passed_over_ = std::move(reason);
    }
  }
}

std::optional<Error> Scope::refusal(Instant start) const {
  const SiteLimits& limits = occupancy_.limits();
  if (limits.allow_users && std::ranges::count(*limits.allow_users, need_.terms.owner) == 0) {
    return Error{Reason::forbidden,
                 fmt::format("The site does not admit user '{}' (allow_users). Ask its "
                             "administrator.",
                             need_.terms.owner)};
  }
  const bool running = keeps_running() && need_.own->interval.start < start;
  const Duration spent = running ? start - need_.own->interval.start : Duration{};
  if (limits.max_duration && !need_.unlimited && spent + need_.duration > *limits.max_duration) {
    return Error{Reason::limit, fmt::format("A reservation may last at most {} (max_duration).",
                                            format_duration(*limits.max_duration))};
  }
  return std::nullopt;
}

Interval Scope::allowed(Instant from, Instant latest_start) const {
  if (need_.duration <= Duration{} || refusal(from)) {
    return {from, from};
  }
  Instant latest_end = need_.now + occupancy_.horizon();
  if (const auto most = occupancy_.limits().max_duration;
      most && keeps_running() && !need_.unlimited) {
    latest_end = std::min(latest_end, need_.own->interval.start + *most);
  }
  return {from, std::min(latest_start, latest_end - need_.duration) + Duration{1}};
}

bool Scope::keeps_in_place(Instant start) const {
  return need_.own && (need_.must_keep || need_.own->interval.start == start);
}

NodeSet Scope::usable(const Lane& lane, Instant start) const {
  const NodeStates& states = occupancy_.states();
  NodeSet closed = states.drained;
  for (const Unready& unready : states.unready) {
    if (start < unready.ready && !need_.can_wait) {
      closed |= unready.nodes;
    }
  }
  if (!closed.empty() && keeps_in_place(start)) {
    closed -= need_.own->nodes();
  }
  return lane.nodes - (closed | states.down);
}

Instant Scope::usable_until(Instant start) const {
  Instant until = dusk;
  const auto consider = [&](Instant change) {
    until = change > start ? std::min(until, change) : until;
  };
  for (const Unready& unready : occupancy_.states().unready) {
    consider(unready.ready);
  }
  if (need_.own && !need_.must_keep) {
    consider(need_.own->interval.start);
    consider(need_.own->interval.start + Duration{1});
  }
  return until;
}

}  // namespace tutti::sites
