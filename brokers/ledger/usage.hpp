#pragma once

#include <vector>

#include "brokers/commit/records.hpp"
#include "brokers/ledger/database.hpp"

// Usage is worked out from the bookings when it is asked for, so a booking costs no row here.
// These two note, inside a write, what the bookings are about to stop showing.

namespace tutti::brokers {

/// An active reservation that grows or shrinks had its old size until then. Call this before the
/// bookings are replaced.
void keep_usage_before_changes(Database& database, const std::vector<EventRecord>& events);

/// Sums it by day, in UTC.
void keep_usage_of_pruned(Database& database, const std::vector<BookingPtr>& bookings);

}  // namespace tutti::brokers
