#pragma once

#include <optional>

#include "brokers/negotiation/search.hpp"

namespace tutti::brokers {

/// Searches for a start and a distribution by asking sites. It decides nothing and does no I/O.
/// Answers that are repeated, late or not its own are ignored, as is all that follows the outcome.
class Negotiation {
 public:
  explicit Negotiation(Search search);

  Progress start(Now now);
  Progress on_answer(const SiteAnswer& answer, Now now);
  Progress on_site_lost(const SiteLost& lost, Now now);
  Progress on_time(Now now);

  /// When `on_time` is next due, if at all.
  std::optional<Monotonic> next_deadline() const;
};

}  // namespace tutti::brokers
