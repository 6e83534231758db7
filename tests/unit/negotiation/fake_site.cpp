#include "tests/unit/negotiation/fake_site.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "brokers/negotiation/distributions.hpp"

namespace tutti::brokers {

std::optional<Answer> FakeSite::answer(const wire::ToSite& message) {
  if (const auto* cancel = std::get_if<wire::CancelHold>(&message)) {
    hold = hold == cancel->question ? std::nullopt : hold;
    return std::nullopt;
  }
  Answer reply;
  if (const auto* for_capacity = std::get_if<wire::AskCapacity>(&message)) {
    reply = capacity(*for_capacity);
  } else if (const auto* for_hold = std::get_if<wire::AskHold>(&message)) {
    reply = grant(*for_hold);
  } else {
    reply = offer(std::get<wire::AskOffer>(message));
  }
  return intercept(reply) ? std::optional{reply} : std::nullopt;
}

wire::Capacity FakeSite::capacity(const wire::AskCapacity& asked) const {
  const Count allowed = obstacle ? 0 : calendar.max_nodes.value_or(std::ssize(calendar.nodes));
  wire::Capacity reply{
      .question = asked.question, .latest_end = calendar.horizon, .obstacle = obstacle};
  for (const Selector& selector : asked.demand.selectors) {
    reply.unlimited.push_back(calendar.free_nodes(selector.pool, {}));
    reply.counts.push_back(std::min(reply.unlimited.back(), allowed));
  }
  reply.total = std::min(sum(reply.counts), allowed);
  if (calendar.max_nodes) {
    reply.obstacle = {.reason = Reason::limit,
                      .message = fmt::format("Site {} has max_nodes {}.", calendar.name, allowed)};
  }
  return reply;
}

wire::Hold FakeSite::grant(const wire::AskHold& asked) {
  hold.reset();
  wire::Hold reply{.question = asked.question};
  for (const Instant start :
       turning_points(asked.from, asked.latest_start, asked.demand.duration)) {
    const wire::OfferStep step = supply(asked.demand, start, false);
    if (!within(asked.counts, step.counts, step.total)) {
      continue;
    }
    reply.start = start;
    if (asked.demand.dry_run) {
      reply.placements.resize(asked.counts.size());
    } else {
      hold = asked.question;
    }
    break;
  }
  return reply;
}

wire::Offer FakeSite::offer(const wire::AskOffer& asked) const {
  // Scaled down, so that a toy calendar can fill a first page.
  const std::int64_t max_steps = asked.max_steps / 16;
  wire::Offer reply{.question = asked.question, .through = asked.latest_start};
  for (const Instant start :
       turning_points(asked.from, asked.latest_start, asked.demand.duration)) {
    if (std::ssize(reply.steps) == max_steps) {
      reply.through = start - Duration{1};
      break;
    }
    wire::OfferStep step = supply(asked.demand, start, asked.unlimited);
    std::ranges::transform(step.counts, asked.enough, step.counts.begin(),
                           [](Count count, Count enough) { return std::min(count, enough); });
    step.total = std::min(step.total, sum(step.counts));
    if (step.counts.size() == 1) {
      step.counts.clear();
    }
    reply.steps.push_back(step);
  }
  return reply;
}

std::vector<Instant> FakeSite::turning_points(Instant from, Instant latest,
                                              Duration duration) const {
  const Duration too_late = duration - Duration{1};
  std::set<Instant> points{from, calendar.horizon - too_late};
  for (const toys::Node& node : calendar.nodes) {
    for (const auto* intervals : {&node.blocked, &node.booked}) {
      for (const Interval busy : *intervals) {
        points.insert({busy.start - too_late, busy.end});
      }
    }
  }
  return {points.find(from), points.upper_bound(latest)};
}

wire::OfferStep FakeSite::supply(const wire::Demand& demand, Instant start, bool unlimited) const {
  const Interval interval{start, start + demand.duration};
  wire::OfferStep step{.start = start};
  for (const Selector& selector : demand.selectors) {
    step.counts.push_back(obstacle ? 0 : calendar.free_nodes(selector.pool, interval));
  }
  step.total = sum(step.counts);
  if (!unlimited) {
    step.total = std::min(step.total, calendar.allowance(interval));
  }
  return step;
}

}  // namespace tutti::brokers
