#include "sites/placement/ceiling.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>

#include "protocol/limits.hpp"

namespace tutti::sites {
namespace {

constexpr Count boundless = countless * limits::nodes;

}  // namespace

Ceiling::Ceiling(const Scope& scope, Interval page)
    : scope_(scope),
      page_(page),
      counts_(scope.selectors(), Steps(page.start, 0)),
      total_(page.start, boundless),
      certain_(page.start, scope.keeps_running() ? 0 : boundless) {
  const Duration duration = scope.need().duration;
  const Interval reach{page.start, page.end - Duration{1} + duration};
  const Uses uses = scope.quotas().empty() ? Uses{} : scope.occupancy().uses(reach);
  std::vector<Steps> quotas_left;
  for (const Quota& quota : scope.quotas()) {
    quotas_left.push_back(quota.left(scope.occupancy(), uses, reach)
                              .least_within(duration, page.end)
                              .map([](Count left) { return std::max<Count>(left, 0); }));
    if (quota.pool == nullptr) {
      Steps& capped = scope.need().terms.tasks ? certain_ : total_;
      capped = capped.lower(quotas_left.back());
    }
  }
  for (const Lane& lane : scope.lanes()) {
    add_lane(lane, quotas_left);
  }
}

void Ceiling::add_lane(const Lane& lane, const std::vector<Steps>& quotas_left) {
  Steps room = lane.room_on(scope_.occupancy(), scope_.usable(lane, page_.start), page_);
  const auto share = std::ranges::find(scope_.quotas(), lane.pool, &Quota::pool);
  if (share != scope_.quotas().end()) {
    // A share is spent in portions: a node, or the slots of a task. More tasks may fit in each.
    const Count portion = share->in_slots() ? lane.slots_for(1, lane.pool->config.slots) : 1;
    const Count tasks =
        std::min(lane.room_when_idle(), share->in_slots() ? lane.packing() : countless);
    const Steps portions =
        quotas_left[static_cast<std::size_t>(share - scope_.quotas().begin())].map(
            [&](Count left) { return left / portion; });
    // To join a node that the consumer has already takes nothing of a share in nodes.
    const bool may_join =
        lane.terms->tasks && lane.pool->config.policy == Policy::exclusive_consumer;
    if (!may_join) {
      room = room.lower(
          portions.map([&](Count count) { return std::min(count, boundless / tasks) * tasks; }));
    }
    if (may_join || tasks > 1) {
      certain_ = certain_.lower(portions);
    }
  }
  counts_[lane.selector] = counts_[lane.selector].combine(room, std::plus{});
}

std::vector<Instant> Ceiling::turning_points() const {
  std::vector<Instant> starts;
  for (const Steps& steps : counts_) {
    std::ranges::transform(steps.steps(), std::back_inserter(starts), &Steps::Step::time);
  }
  std::ranges::transform(total_.steps(), std::back_inserter(starts), &Steps::Step::time);
  const Duration duration = scope_.need().duration;
  for (const Lane& lane : scope_.lanes()) {
    const bool exact = certain_.least() == boundless;
    for (const Use* use : exact ? Uses{} : scope_.occupancy().uses(lane.reach(page_))) {
      const Instant end = use->claim != nullptr ? use->claim->interval.end : use->interval.end;
      for (const Instant start : {use->interval.start - lane.length + Duration{1},
                                  use->interval.start - duration + Duration{1}, use->interval.start,
                                  end - duration + Duration{1}, end, use->interval.end}) {
        if (page_.contains(start)) {
          starts.push_back(start);
        }
      }
    }
  }
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return starts;
}

wire::OfferStep Ceiling::at(Instant start, const std::vector<Count>& enough) const {
  wire::OfferStep step{start, total_.at(start), enough};
  for (std::size_t selector = 0; selector < counts_.size(); ++selector) {
    step.counts[selector] = std::min({enough[selector], counts_[selector].at(start), step.total});
  }
  step.total = std::min(step.total, std::reduce(step.counts.begin(), step.counts.end()));
  return step;
}

bool Ceiling::is_certain(const wire::OfferStep& step) const {
  return step.total <= certain_.at(step.start);
}

}  // namespace tutti::sites
