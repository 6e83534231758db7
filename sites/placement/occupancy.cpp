#include "sites/placement/occupancy.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace tutti::sites {

Occupancy::Occupancy(const SiteConfig& config)
    : inventory_(config.pools),
      limits_(config.limits),
      horizon_(config.horizon),
      calendar_(inventory_.size()) {
  std::vector<Closure> blocks;
  blocks.reserve(config.blocks.size());
  for (const BlockConfig& block : config.blocks) {
    blocks.push_back({inventory_.find_all(block.nodes), block.interval});
  }
  replace(standing_blocks_, blocks, Use::Kind::block);
}

void Occupancy::set(const ReservationId& reservation, ClaimPtr current, ClaimPtr next) {
  if (next == current) {
    next = nullptr;
  }
  const auto place = records_.try_emplace(reservation).first;
  Record& record = place->second;
  const auto stays = [&](const Item* item) {
    const Claim* claim = item->value().use.claim;
    return claim == current.get() || claim == next.get();
  };
  const auto leaving = std::partition(record.items.begin(), record.items.end(), stays);
  std::for_each(leaving, record.items.end(), [&](const Item* item) { remove(*item); });
  record.items.erase(leaving, record.items.end());

  for (const ClaimPtr& claim : {current, next}) {
    if (claim && !claim->interval.empty() && std::ranges::count(record.claims, claim) == 0) {
      for (const Holding& holding : claim->holdings) {
        record.items.push_back(add(use_of(place->first, *claim, holding)));
      }
    }
  }
  for (Item* item : record.items) {
    item->value().use.changing = current && next;
  }
  record.claims = {std::move(current), std::move(next)};
  if (record.items.empty()) {
    records_.erase(place);
  }
}

Use Occupancy::use_of(const ReservationId& reservation, const Claim& claim,
                      const Holding& holding) const {
  const PoolConfig& pool = inventory_.pool_of(holding.nodes.front()).config;
  return {.interval = {claim.interval.start, claim.interval.end + pool.gap},
          .nodes = &holding.nodes,
          .reservation = &reservation,
          .claim = &claim,
          .holding = &holding,
          .kind = claim.preemptible ? Use::Kind::borrowed : Use::Kind::ordinary,
          .partial =
              holding.tasks > 0 && holding.slots < pool.slots && pool.policy != Policy::exclusive};
}

void Occupancy::set_blocks(const std::vector<Closure>& blocks) {
  replace(blocks_, blocks, Use::Kind::block);
}

void Occupancy::set_foreign(const std::vector<Closure>& foreign) {
  replace(foreign_, foreign, Use::Kind::foreign);
}

/// Touches only what differs, since a cluster's jobs are read every few seconds.
void Occupancy::replace(std::list<Closed>& closed, const std::vector<Closure>& closures,
                        Use::Kind kind) {
  const auto before = [](const Closure* one, const Closure* other) {
    return std::tie(one->interval.start, one->interval.end, one->nodes) <
           std::tie(other->interval.start, other->interval.end, other->nodes);
  };
  std::set<const Closure*, decltype(before)> missing(before);
  for (const Closure& closure : closures) {
    if (!closure.interval.empty() && !closure.nodes.empty()) {
      missing.insert(&closure);
    }
  }
  for (auto old = closed.begin(); old != closed.end();) {
    if (missing.erase(&old->closure) > 0) {
      ++old;
    } else {
      remove(*old->item);
      old = closed.erase(old);
    }
  }
  for (const Closure* closure : missing) {
    Closed& added = closed.emplace_back(Closed{*closure});
    added.item = add({.interval = closure->interval, .nodes = &added.closure.nodes, .kind = kind});
  }
}

void Occupancy::forget_before(Instant instant) {
  if (instant <= forgotten_) {
    return;
  }
  forgotten_ = instant;
  calendar_.forget_before(instant);
  std::vector<const Item*> ended;
  for (const Item& item : entries_.select({.max_start = instant})) {
    if (item.interval().end <= instant && item.value().use.reservation != nullptr) {
      ended.push_back(&item);
    }
  }
  for (const Item* item : ended) {
    const auto record = records_.find(*item->value().use.reservation);
    auto& items = record->second.items;
    items.erase(std::ranges::find(items, item));
    remove(*item);
    if (items.empty()) {
      records_.erase(record);
    }
  }
}

Uses Occupancy::uses(Interval interval) const {
  Uses uses;
  if (!interval.empty()) {
    for (const Item& item : entries_.select(IntervalFilter::overlapping(interval))) {
      uses.push_back(&item.value().use);
    }
  }
  return uses;
}

Occupancy::Item* Occupancy::add(const Use& use) {
  const Entry entry{use, in_calendar(use) && !calendar_.take(*use.nodes, use.interval)};
  tally(entry, 1);
  return &entries_.insert(use.interval, entry);
}

void Occupancy::remove(const Item& item) {
  const Entry entry = item.value();
  const Use& use = entry.use;
  entries_.erase(item);
  if (in_calendar(use)) {
    calendar_.give(*use.nodes, use.interval);
    for (const Use* other : overlapping_ > 0 ? uses(use.interval) : Uses{}) {
      if (in_calendar(*other) && other->nodes->intersects(*use.nodes)) {
        calendar_.take(*other->nodes & *use.nodes, overlap(other->interval, use.interval));
      }
    }
  }
  tally(entry, -1);
}

bool Occupancy::in_calendar(const Use& use) const {
  return !use.borrowed() && use.interval.end > forgotten_;
}

void Occupancy::tally(const Entry& entry, Count change) {
  borrowed_ += entry.use.borrowed() ? change : 0;
  partial_ += entry.use.partial ? change : 0;
  overlapping_ += entry.overlapping ? change : 0;
}

}  // namespace tutti::sites
