#include "protocol/local_time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <optional>
#include <vector>

#include "protocol/error.hpp"
#include "protocol/scanner.hpp"
#include "protocol/text.hpp"
#include "protocol/time_text.hpp"

// The C library knows every form that TZ can take, and a zone's rules past its listed changes.

namespace tutti {
namespace {

constexpr std::chrono::days one_day{1};

std::tm local_fields(Instant instant) {
  const std::time_t seconds = instant.time_since_epoch().count();
  std::tm fields{};
  tzset();
  localtime_r(&seconds, &fields);
  return fields;
}

Instant as_if_utc(std::chrono::local_seconds reading) {
  return Instant{reading.time_since_epoch()};
}

/// The instants at which the clock shows `reading`: none, one or two.
std::vector<Instant> instants_showing(std::chrono::local_seconds reading) {
  std::vector<Instant> found;
  for (const Instant probe : {as_if_utc(reading) - one_day, as_if_utc(reading) + one_day}) {
    const Instant candidate = as_if_utc(reading) - Duration{local_fields(probe).tm_gmtoff};
    if (to_local(candidate).reading == reading && (found.empty() || found.back() != candidate)) {
      found.push_back(candidate);
    }
  }
  return found;
}

std::string format_reading(std::chrono::local_seconds reading) {
  const std::string text = format_rfc3339(as_if_utc(reading));
  return fmt::format("{} {}", text.substr(0, 10), text.substr(11, 5));
}

std::optional<Duration> scan_time_of_day(Scanner& in) {
  const auto hours = in.number(1, 2);
  const auto minutes = in.skip(':') ? in.number(2, 2) : std::nullopt;
  const auto seconds = in.skip(':') ? in.number(2, 2) : 0;
  if (!hours || !minutes || !seconds || *hours > 23 || *minutes > 59 || *seconds > 59) {
    return std::nullopt;
  }
  return Duration{*hours * 3600 + *minutes * 60 + *seconds};
}

std::optional<std::chrono::local_days> scan_day(Scanner& in, std::chrono::local_days today) {
  if (in.skip("today")) {
    return today;
  }
  if (in.skip("tomorrow")) {
    return today + one_day;
  }
  if (in.skip("yesterday")) {
    return today - one_day;
  }
  Scanner ahead = in;
  const auto date = ahead.date();
  if (!date) {
    return std::nullopt;
  }
  in = ahead;
  return std::chrono::local_days{date->time_since_epoch()};
}

bool names_utc(std::string_view zone) { return zone == "UTC" || zone == "Z"; }

/// "+01:00", "+0100" or "+01", as `date` and strftime write them.
std::optional<Duration> scan_zone_offset(Scanner in) {
  const bool east = in.skip('+');
  const auto digits = east || in.skip('-') ? in.rest() : std::string_view();
  const auto hours = Scanner(digits.substr(0, 2)).number(2, 2);
  Scanner rest(hours ? digits.substr(2) : digits);
  const auto minutes = rest.skip(':') || !rest.done() ? rest.number(2, 2) : 0;
  if (!hours || !minutes || !rest.done() || *hours > 23 || *minutes > 59) {
    return std::nullopt;
  }
  return Duration{(*hours * 3600 + *minutes * 60) * (east ? 1 : -1)};
}

std::optional<Instant> scan_local_time(Scanner in, Instant now) {
  const bool in_utc = in.rest().ends_with("UTC") || in.rest().ends_with('Z');
  const LocalTime here =
      in_utc ? LocalTime{std::chrono::local_seconds{now.time_since_epoch()}} : to_local(now);
  const auto day = scan_day(in, here.day());
  if (day && in.done()) {
    return from_local(*day);
  }
  if (day && !in.skip_one_of(" T")) {
    return std::nullopt;
  }
  in.skip_spaces();
  const auto time_of_day = scan_time_of_day(in);
  if (!time_of_day) {
    return std::nullopt;
  }
  const auto reading = day.value_or(here.day()) + *time_of_day;
  if (const auto offset = scan_zone_offset(Scanner(trimmed(in.rest()))); offset && day) {
    return as_if_utc(reading) - *offset;
  }
  const bool passed = !day && reading < here.reading;
  return from_local(passed ? reading + one_day : reading, trimmed(in.rest()));
}

}  // namespace

LocalTime to_local(Instant instant) {
  const std::tm fields = local_fields(instant);
  return {std::chrono::local_seconds{instant.time_since_epoch() + Duration{fields.tm_gmtoff}},
          fields.tm_zone};
}

Instant from_local(std::chrono::local_seconds reading, std::string_view zone) {
  if (names_utc(zone)) {
    return as_if_utc(reading);
  }
  const std::vector<Instant> found = instants_showing(reading);
  if (found.empty()) {
    throw Failure(Reason::invalid,
                  fmt::format("{} does not exist in the local zone: a clock change skips it. Give "
                              "a time before or after the change.",
                              format_reading(reading)));
  }
  if (zone.empty() && found.size() > 1) {
    constexpr const char* with_offset = "%Y-%m-%dT%H:%M:%S%z";
    const auto spelling = [](Instant instant) {
      std::string text = format_local(instant, with_offset);
      return text.insert(text.size() - 2, ":");
    };
    throw Failure(Reason::invalid,
                  fmt::format("{} comes twice in the local zone: a clock change repeats it. Write "
                              "{} or {}.",
                              format_reading(reading), spelling(found[0]), spelling(found[1])));
  }
  const auto meant = std::ranges::find_if(
      found, [&](Instant instant) { return zone.empty() || to_local(instant).zone == zone; });
  if (meant == found.end()) {
    throw Failure(Reason::invalid,
                  fmt::format("{} after a time is neither UTC nor the local zone, {}. Use the "
                              "24-hour clock, and for another zone 2027-01-05T14:00:00+01:00.",
                              quote(zone), to_local(found[0]).zone));
  }
  return *meant;
}

Instant parse_time(std::string_view text, Instant now) {
  text = trimmed(text);
  if (text == "now") {
    return now;
  }
  if (text.starts_with('+') || text.starts_with('-')) {
    return now + parse_duration(text.substr(1)) * (text.front() == '+' ? 1 : -1);
  }
  try {
    return parse_rfc3339(text);
  } catch (const Failure&) {
    const auto instant = scan_local_time(Scanner(text), now);
    if (instant && *instant <= forever) {
      return *instant;
    }
  }
  throw Failure(Reason::invalid,
                fmt::format("{} is not a time. Write now, +2h, 14:00, 'tomorrow 9:00', "
                            "'2027-01-05 14:00' or 2027-01-05T14:00:00Z.",
                            quote(text)));
}

std::string format_local(Instant instant, const char* pattern) {
  const std::tm fields = local_fields(instant);
  std::array<char, 128> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &fields)};
}

std::string format_clock(Instant instant) {
  return format_local(instant, local_fields(instant).tm_sec == 0 ? "%H:%M" : "%H:%M:%S");
}

std::string format_local(Instant instant) {
  return fmt::format("{} {} {}", format_local(instant, "%Y-%m-%d"), format_clock(instant),
                     to_local(instant).zone);
}

std::string format_local(const Interval& interval) {
  const LocalTime start = to_local(interval.start);
  const LocalTime end = to_local(interval.end);
  if (start.zone != end.zone) {
    return fmt::format("{} to {}", format_local(interval.start), format_local(interval.end));
  }
  return fmt::format("{} {} to {}{} {}", format_local(interval.start, "%Y-%m-%d"),
                     format_clock(interval.start),
                     start.day() == end.day() ? "" : format_local(interval.end, "%Y-%m-%d "),
                     format_clock(interval.end), end.zone);
}

}  // namespace tutti
