#include "protocol/time_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <optional>
#include <utility>

#include "protocol/error.hpp"
#include "protocol/limits.hpp"
#include "protocol/scanner.hpp"
#include "protocol/text.hpp"

namespace tutti {
namespace {

constexpr Instant year_zero{Duration{-62'167'219'200}};
/// Even in bytes it has few enough digits to be read back.
constexpr Bytes largest_size = Bytes{512} << 50;

/// Two digits that are at most `most`, after `mark`. Negative if anything else comes.
std::int64_t scan_clock_field(Scanner& in, std::string_view mark, std::int64_t most) {
  const std::int64_t value = in.skip(mark) ? in.number(2, 2).value_or(-1) : -1;
  return value <= most ? value : -1;
}

std::optional<Duration> scan_utc_offset(Scanner& in) {
  if (in.skip_one_of("Zz")) {
    return Duration{};
  }
  const bool west = in.skip('-');
  if (!west && !in.skip('+')) {
    return std::nullopt;
  }
  const std::int64_t hours = scan_clock_field(in, "", 23);
  const std::int64_t minutes = scan_clock_field(in, ":", 59);
  if (hours < 0 || minutes < 0) {
    return std::nullopt;
  }
  return Duration{(hours * 3600 + minutes * 60) * (west ? -1 : 1)};
}

std::optional<Instant> scan_rfc3339(Scanner in) {
  const auto day = in.date();
  const bool separated = in.skip_one_of("Tt ");
  const std::int64_t hours = scan_clock_field(in, "", 23);
  const std::int64_t minutes = scan_clock_field(in, ":", 59);
  const std::int64_t seconds = scan_clock_field(in, ":", 60);
  const bool bare_point = in.skip('.') && in.digits().empty();
  const auto offset = scan_utc_offset(in);
  if (!day || !separated || hours < 0 || minutes < 0 || seconds < 0 || bare_point || !offset ||
      !in.done()) {
    return std::nullopt;
  }
  return *day + Duration{hours * 3600 + minutes * 60 + seconds} - *offset;
}

/// A number such as "1.5", kept exact.
struct Decimal {
  std::int64_t whole = 0;
  std::int64_t millionths = 0;

  static constexpr std::int64_t million = 1'000'000;

  /// Rounded down, and `cap + 1` for anything over `cap`.
  std::int64_t times(std::int64_t unit, std::int64_t cap) const {
    if (whole > cap / unit) {
      return cap + 1;
    }
    return whole * unit + unit / million * millionths + unit % million * millionths / million;
  }
};

std::optional<Decimal> scan_decimal(Scanner& in) {
  const auto whole = in.number();
  if (!whole || !in.skip('.')) {
    return whole ? std::optional(Decimal{*whole}) : std::nullopt;
  }
  std::string fraction(in.digits());
  if (fraction.empty() || fraction.size() > 6) {
    return std::nullopt;
  }
  fraction.resize(6, '0');
  return Decimal{*whole, std::stoll(fraction)};
}

constexpr std::array<std::pair<char, std::int64_t>, 5> duration_units{
    {{'w', 604'800}, {'d', 86'400}, {'h', 3600}, {'m', 60}, {'s', 1}}};

/// "1h30m": each unit at most once, the largest first.
std::optional<Duration> scan_units(Scanner in) {
  Duration total{};
  const auto* unit = duration_units.begin();
  do {
    const auto amount = scan_decimal(in);
    in.skip_spaces();
    while (unit != duration_units.end() && !in.skip(unit->first)) {
      ++unit;
    }
    if (!amount || unit == duration_units.end() ||
        amount->millionths * unit->second % Decimal::million != 0) {
      return std::nullopt;
    }
    total += Duration{amount->times(unit->second, limits::duration.count())};
    ++unit;
    in.skip_spaces();
  } while (!in.done());
  return total;
}

/// "05:00:00" or "1-12:00:00".
std::optional<Duration> scan_clock_duration(Scanner in) {
  auto hours = in.number(1, 9);
  std::int64_t days = 0;
  if (hours && in.skip('-')) {
    days = *hours;
    hours = in.number(1, 2);
  }
  const std::int64_t minutes = scan_clock_field(in, ":", 59);
  const std::int64_t seconds = scan_clock_field(in, ":", 59);
  if (!hours || minutes < 0 || seconds < 0 || !in.done()) {
    return std::nullopt;
  }
  return Duration{(days * 24 + *hours) * 3600 + minutes * 60 + seconds};
}

[[noreturn]] void refuse_duration(std::string_view text) {
  Scanner in(text);
  const auto first = in.number(1, 9);
  const auto second = in.skip(':') ? in.number(1, 2) : std::nullopt;
  if (!first || !in.done()) {
    throw Failure(Reason::invalid,
                  fmt::format("{} is not a duration. Write whole seconds as 90s, 45m, 1h30m, 1.5h, "
                              "2d, 1w, 05:00:00 or 1-12:00:00.",
                              quote(text)));
  }
  const Duration small{second ? *first * 60 + *second : 0};
  const std::string spellings =
      second ? fmt::format("{} or {}", format_duration(small), format_duration(small * 60))
             : fmt::format("{0}s, {0}m or {0}h", *first);
  throw Failure(Reason::invalid,
                fmt::format("Schedulers disagree on what the duration {} means. Write {}.",
                            quote(text), spellings));
}

constexpr std::string_view size_prefixes = "KMGTP";

/// A bare "G" is binary, as in Slurm.
std::optional<Bytes> size_unit(std::string_view text) {
  std::string unit(text);
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
  if (unit.empty() || unit == "B") {
    return 1;
  }
  const std::size_t power = size_prefixes.find(unit.front());
  const std::string ending = unit.substr(1);
  if (power == std::string_view::npos || !(ending.empty() || ending == "IB" || ending == "B")) {
    return std::nullopt;
  }
  Bytes bytes = 1;
  for (std::size_t step = 0; step <= power; ++step) {
    bytes *= ending == "B" ? 1000 : 1024;
  }
  return bytes;
}

}  // namespace

Instant parse_rfc3339(std::string_view text) {
  const auto instant = scan_rfc3339(Scanner(text));
  if (!instant || *instant < year_zero || *instant > forever) {
    throw Failure(
        Reason::invalid,
        fmt::format("{} is not an RFC 3339 time such as 2027-01-05T01:00:00Z.", quote(text)));
  }
  return *instant;
}

std::string format_rfc3339(Instant instant) {
  instant = std::clamp(instant, year_zero, forever);
  const auto midnight = std::chrono::floor<std::chrono::days>(instant);
  const std::chrono::year_month_day day{midnight};
  const auto seconds = (instant - midnight).count();
  std::string text = "0000-00-00T00:00:00Z";
  const auto put = [&](std::size_t last, std::int64_t number) {
    for (; number > 0; number /= 10) {
      text[last--] = static_cast<char>('0' + number % 10);
    }
  };
  put(3, static_cast<int>(day.year()));
  put(6, static_cast<unsigned>(day.month()));
  put(9, static_cast<unsigned>(day.day()));
  put(12, seconds / 3600);
  put(15, seconds / 60 % 60);
  put(18, seconds % 60);
  return text;
}

Duration parse_duration(std::string_view text) {
  text = trimmed(text);
  if (text == "0") {
    return {};
  }
  const auto duration = text.find(':') == std::string_view::npos
                            ? scan_units(Scanner(text))
                            : scan_clock_duration(Scanner(text));
  if (!duration) {
    refuse_duration(text);
  }
  if (*duration > limits::duration) {
    throw Failure(Reason::invalid, fmt::format("The duration {} is over the limit of {}.",
                                               quote(text), format_duration(limits::duration)));
  }
  return *duration;
}

std::string format_duration(Duration duration) {
  std::string text = duration < Duration{} ? "-" : "";
  std::int64_t left = std::chrono::abs(duration).count();
  for (const auto& [letter, seconds] : duration_units) {
    // People count a long time in days: 30d, and not 4w2d.
    if (letter != 'w' && left >= seconds) {
      text += fmt::format("{}{}", left / seconds, letter);
      left %= seconds;
    }
  }
  return text.empty() ? "0s" : text;
}

Bytes parse_size(std::string_view text) {
  Scanner in(trimmed(text));
  const auto amount = scan_decimal(in);
  const auto unit = size_unit(trimmed(in.rest()));
  if (!amount || !unit || (*unit == 1 && amount->millionths != 0)) {
    throw Failure(Reason::invalid,
                  fmt::format("{} is not a size. Write whole bytes, or for example 512MiB, 64GiB "
                              "or 1.5TB.",
                              quote(text)));
  }
  const Bytes bytes = amount->times(*unit, largest_size);
  if (bytes > largest_size) {
    throw Failure(Reason::invalid, fmt::format("The size {} is over the limit of {}.", quote(text),
                                               format_size(largest_size)));
  }
  return bytes;
}

std::string format_size(Bytes bytes) {
  for (std::size_t power = size_prefixes.size(); power-- > 0;) {
    for (const std::string_view ending : {"iB", "B"}) {
      const std::string name = fmt::format("{}{}", size_prefixes[power], ending);
      const Bytes unit = size_unit(name).value_or(1);
      if (bytes >= unit && bytes % unit == 0) {
        return fmt::format("{}{}", bytes / unit, name);
      }
    }
  }
  return fmt::format("{}B", bytes);
}

}  // namespace tutti
