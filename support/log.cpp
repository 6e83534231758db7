#include "support/log.hpp"

#include <fmt/format.h>
#include <spdlog/details/log_msg.h>
#include <spdlog/pattern_formatter.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <string>

namespace tutti::support::log {
namespace {

constexpr std::array<std::string_view, 5> level_names{"debug", "info", "warning", "error", "off"};
constexpr std::array spdlog_levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                   spdlog::level::err, spdlog::level::off};

std::atomic<Level> current_threshold{Level::info};
std::atomic<Format> current_format{Format::text};

/// The lines that have not gone out yet.
class Lines {
 public:
  static Lines& of_this_process() {
    static Lines lines;
    return lines;
  }

  void add(Format format, Level level, std::string_view body) {
    const std::lock_guard lock(mutex_);
    (format == Format::json ? as_json_ : as_text_)
        .format({"tutti", spdlog_levels.at(static_cast<std::size_t>(level)), body}, text_);
  }

  void flush() {
    const std::lock_guard lock(mutex_);
    std::fwrite(text_.data(), 1, text_.size(), stderr);
    text_.clear();
  }

 private:
  static constexpr auto utc = spdlog::pattern_time_type::utc;

  std::mutex mutex_;
  spdlog::pattern_formatter as_text_{"%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", utc};
  spdlog::pattern_formatter as_json_{R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})", utc};
  spdlog::memory_buf_t text_;
};

/// The length of the UTF-8 character that `text` starts with, or 0 if that is not well formed.
std::size_t character_length(std::string_view text) {
  const auto byte = [text](std::size_t index) {
    return index < text.size() ? static_cast<unsigned char>(text[index]) : 0;
  };
  const int lead = byte(0);
  if (lead < 0x80) {
    return 1;
  }
  const int lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (lead < 0xc2 || lead > 0xf4 || byte(1) < lowest || byte(1) > highest) {
    return 0;
  }
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (std::size_t index = 2; index < length; ++index) {
    if ((byte(index) & 0xc0) != 0x80) {
      return 0;
    }
  }
  return length;
}

/// Control characters are spelled as JSON spells them, in either format.
std::string escape_for_log(std::string_view text, Format format) {
  std::string escaped;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const auto last = static_cast<unsigned char>(text[length == 2 ? 1 : 0]);
    if (length == 0) {
      escaped += "\\ufffd";
    } else if (last < 0x20 || last == 0x7f || (text[0] == '\xc2' && last < 0xa0)) {
      escaped += fmt::format("\\u{:04x}", last);
    } else {
      if (format == Format::json && (last == '"' || last == '\\')) {
        escaped += '\\';
      }
      escaped += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return escaped;
}

}  // namespace

void configure(Level threshold, Format format) {
  current_threshold = threshold;
  current_format = format;
}

std::optional<Level> parse_level(std::string_view name) {
  const auto* found = std::ranges::find(level_names, name);
  if (found == level_names.end()) {
    return std::nullopt;
  }
  return static_cast<Level>(found - level_names.begin());
}

std::optional<Format> parse_format(std::string_view name) {
  if (name == "text") {
    return Format::text;
  }
  return name == "json" ? std::optional(Format::json) : std::nullopt;
}

bool enabled(Level level) { return level >= current_threshold.load(std::memory_order_relaxed); }

void write(Level level, std::string_view message, std::string_view reservation) {
  if (enabled(level)) {
    defer(level, message, reservation);
    flush();
  }
}

void defer(Level level, std::string_view message, std::string_view reservation) {
  if (!enabled(level)) {
    return;
  }
  const Format format = current_format;
  const bool json = format == Format::json;
  std::string line;
  if (!reservation.empty()) {
    const std::string id = escape_for_log(reservation, format);
    line = json ? R"("reservation":")" + id + "\"," : id + ": ";
  }
  const std::string text = escape_for_log(message, format);
  line += json ? R"("message":")" + text + '"' : text;
  Lines::of_this_process().add(format, level, line);
}

void flush() { Lines::of_this_process().flush(); }

}  // namespace tutti::support::log
