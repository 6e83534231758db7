#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "brokers/negotiation/answer_checks.hpp"
#include "tests/fixtures/toy_grid.hpp"

namespace tutti::brokers {

/// Answers a negotiation's questions from a toy calendar.
struct FakeSite {
  std::optional<Answer> answer(const wire::ToSite& message);

  toys::Site calendar;
  /// Rules the site out.
  std::optional<Error> obstacle;
  /// Sees each answer before it goes, and may alter it. If it returns false, none goes.
  std::function<bool(Answer&)> intercept = [](Answer&) { return true; };
  std::optional<QuestionId> hold;

 private:
  wire::Capacity capacity(const wire::AskCapacity& asked) const;
  wire::Hold grant(const wire::AskHold& asked);
  wire::Offer offer(const wire::AskOffer& asked) const;

  /// The starts at which the offer may change.
  std::vector<Instant> turning_points(Instant from, Instant latest, Duration duration) const;
  wire::OfferStep supply(const wire::Demand& demand, Instant start, bool unlimited) const;
};

}  // namespace tutti::brokers
