#pragma once

#include <algorithm>
#include <optional>

#include "sites/parts/effects.hpp"

namespace tutti::sites {

/// What the pieces of a site share: the time of the call in hand, and what has come of the calls
/// since the driver last asked.
struct Turn {
  Now now;
  SiteEffects effects;

  Instant instant() const { return now.instant(); }
};

/// Brings a deadline forward to `other`, if that is sooner.
template <class Time>
void keep_sooner(std::optional<Time>& deadline, const std::optional<Time>& other) {
  if (other) {
    deadline = std::min(deadline.value_or(*other), *other);
  }
}

}  // namespace tutti::sites
