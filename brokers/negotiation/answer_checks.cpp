#include "brokers/negotiation/answer_checks.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace tutti::brokers {
namespace {

using Flaw = std::optional<std::string_view>;

bool fit_selectors(const std::vector<Count>& counts, const wire::Demand& demand) {
  return counts.size() == demand.selectors.size() &&
         std::ranges::all_of(counts, [](Count count) { return count >= 0; });
}

bool may_be_obstacle(Reason reason) {
  constexpr std::array reasons{Reason::limit, Reason::invalid, Reason::forbidden,
                               Reason::impossible, Reason::site_unavailable};
  return std::ranges::find(reasons, reason) != reasons.end();
}

Flaw check_answer(const wire::Capacity& capacity, const wire::AskCapacity& asked) {
  if (capacity.total < 0 || !fit_selectors(capacity.counts, asked.demand) ||
      !fit_selectors(capacity.unlimited, asked.demand)) {
    return "a capacity with wrong counts";
  }
  if (capacity.latest_end < Instant{}) {
    return "a capacity with a wrong horizon";
  }
  if (capacity.obstacle && !may_be_obstacle(capacity.obstacle->reason)) {
    return "a capacity with an unknown kind of obstacle";
  }
  return std::nullopt;
}

Flaw check_answer(const wire::Hold& hold, const wire::AskHold& asked) {
  if (!hold.start) {
    return std::nullopt;
  }
  if (*hold.start < asked.from || *hold.start > asked.latest_start) {
    return "a hold outside the window";
  }
  if (asked.demand.dry_run && hold.placements.size() != asked.demand.selectors.size()) {
    return "a hold with a wrong number of placements";
  }
  return std::nullopt;
}

Flaw check_answer(const wire::Offer& offer, const wire::AskOffer& asked) {
  if (offer.steps.empty() || offer.steps.front().start != asked.from ||
      offer.steps.back().start > offer.through || offer.through > asked.latest_start) {
    return "an offer for other starts than those asked for";
  }
  const auto out_of_order = [](const wire::OfferStep& step, const wire::OfferStep& next) {
    return next.start <= step.start;
  };
  if (std::ranges::adjacent_find(offer.steps, out_of_order) != offer.steps.end()) {
    return "an offer whose steps are out of order";
  }
  const auto has_sound_counts = [&](const wire::OfferStep& step) {
    return step.total >= 0 && (step.counts.empty() ? asked.demand.selectors.size() == 1
                                                   : fit_selectors(step.counts, asked.demand));
  };
  if (!std::ranges::all_of(offer.steps, has_sound_counts)) {
    return "an offer with wrong counts";
  }
  return std::nullopt;
}

Flaw check_answer(const auto& /*answer*/, const auto& /*asked*/) {
  return "the answer to another kind of question";
}

}  // namespace

std::optional<std::string_view> flaw_in(const Answer& answer, const Question& question) {
  return std::visit([](const auto& given, const auto& asked) { return check_answer(given, asked); },
                    answer, question);
}

}  // namespace tutti::brokers
