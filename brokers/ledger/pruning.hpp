#pragma once

#include <optional>
#include <vector>

#include "brokers/commit/records.hpp"
#include "brokers/ledger/database.hpp"
#include "brokers/ledger/settings.hpp"

namespace tutti::brokers {

/// The oldest of what may be forgotten: so few that a booking hardly waits for their deletion.
struct Expired {
  std::optional<std::int64_t> events_through;
  std::optional<std::int64_t> audit_through;
  std::vector<BookingPtr> bookings;

  bool empty() const { return !events_through && !audit_through && bookings.empty(); }
};

Expired find_expired(Database& database, const Retention& retention, Instant now);

/// Inside a fenced write.
void delete_expired(Database& database, const Expired& expired);

}  // namespace tutti::brokers
