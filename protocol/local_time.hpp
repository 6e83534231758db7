#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "protocol/time.hpp"

// Times as people write and read them, in the zone that TZ or the system names.

namespace tutti {

/// What the local clock shows at an instant.
struct LocalTime {
  std::chrono::local_seconds reading;
  /// Such as "CET".
  std::string zone;

  std::chrono::local_days day() const { return std::chrono::floor<std::chrono::days>(reading); }
};

LocalTime to_local(Instant instant);

/// Throws `Failure` (invalid) for a reading that a clock change skips, or that it repeats unless
/// `zone` says which is meant.
Instant from_local(std::chrono::local_seconds reading, std::string_view zone = {});

/// RFC 3339, "2027-01-05 14:00", "2027-01-05", "14:00" (when it next comes), "today 9:00",
/// "tomorrow 9:00", "now", "+2h" or "-7d". A time of day may end in "UTC" or the local zone's
/// abbreviation, so what Tutti prints reads back. Throws `Failure` (invalid).
Instant parse_time(std::string_view text, Instant now);

/// By a pattern of strftime(3).
std::string format_local(Instant instant, const char* pattern);

/// "14:00", with the seconds if there are any.
std::string format_clock(Instant instant);

/// "2027-01-05 14:00 CET".
std::string format_local(Instant instant);

/// "2027-01-05 14:00 to 18:00 CET": the day and the zone stand twice only if they differ.
std::string format_local(const Interval& interval);

}  // namespace tutti
