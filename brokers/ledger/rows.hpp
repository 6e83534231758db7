#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "brokers/commit/records.hpp"
#include "brokers/ledger/database.hpp"
#include "protocol/api.hpp"

// How records are spelled in the ledger's columns, for those who write and those who read.

namespace tutti::brokers {

/// For `Booking`, `SiteRecord`, `wire::SetPart` and `api::TokenInfo`. A body that cannot be read
/// is a `Failure` (storage).
template <class Record>
std::string to_body(const Record& record);
template <class Record>
Record from_body(std::string_view body);

BookingPtr booking_from_body(std::string_view body);

/// The `sites` column is a run of these, so that `instr` finds one.
std::string site_tag(std::string_view site);

/// The `ended` column: 0 while the booking stands.
std::int64_t ended_column(const Booking& booking);

/// Places in the sequence of events.
inline constexpr const char* notified_mark = "notified";
inline constexpr const char* pruned_events_mark = "pruned_events";

std::optional<std::int64_t> read_mark(Database& database, const char* name);
void write_mark(Database& database, const char* name, std::int64_t seq);

/// Counts pruned events too.
std::int64_t last_event_seq(Database& database);

}  // namespace tutti::brokers
