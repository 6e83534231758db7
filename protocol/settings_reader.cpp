#include "protocol/settings_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <iterator>

#include "protocol/error.hpp"
#include "protocol/hostlist.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "protocol/time_text.hpp"

namespace tutti {

Setting SettingsFile::root() const { return {*this, values, ""}; }

void SettingsFile::refuse(const std::string& key, std::string_view sentence) const {
  std::string around = key;
  while (!around.empty() && !lines.contains(around)) {
    const std::size_t cut = around.find_last_of(".[");
    around.resize(cut == std::string::npos ? 0 : cut);
  }
  const std::string line = around.empty() ? "" : fmt::format(", line {}", lines.at(around));
  throw Failure({.reason = Reason::invalid,
                 .message = printable(fmt::format("{}{}: {}", path.string(), line, sentence)),
                 .field = key.empty() ? std::nullopt : std::optional(key)});
}

void Setting::allow_keys(const std::vector<std::string>& known) const {
  for (const auto& [name, entry] : entries()) {
    if (std::ranges::find(known, name) == known.end()) {
      file_->refuse(entry.key_, fmt::format("There is no key {}.{}", quote(entry.key_),
                                            suggestion(name, known)));
    }
  }
}

std::optional<Setting> Setting::find(std::string_view name) const {
  if (const json::value* entry = table().if_contains(name)) {
    return Setting(*file_, *entry, key_of(name));
  }
  return std::nullopt;
}

Setting Setting::require(std::string_view name) const {
  if (auto entry = find(name)) {
    return *entry;
  }
  file_->refuse(key_of(name), fmt::format("{} is required.", quote(key_of(name))));
}

std::vector<std::pair<std::string, Setting>> Setting::entries() const {
  std::vector<std::pair<std::string, Setting>> all;
  for (const auto& entry : table()) {
    all.emplace_back(entry.key(), Setting(*file_, entry.value(), key_of(entry.key())));
  }
  return all;
}

std::vector<Setting> Setting::items() const {
  if (!value_->is_array()) {
    return {*this};
  }
  std::vector<Setting> all;
  for (const json::value& item : value_->get_array()) {
    all.emplace_back(*file_, item, fmt::format("{}[{}]", key_, all.size()));
  }
  return all;
}

std::vector<Setting> Setting::items_of(std::string_view name) const {
  const auto entry = find(name);
  return entry ? entry->items() : std::vector<Setting>{};
}

bool Setting::boolean() const {
  if (!value_->is_bool()) {
    expect("true or false");
  }
  return value_->get_bool();
}

std::int64_t Setting::integer(std::int64_t min, std::int64_t max) const {
  if (!value_->is_int64() || value_->get_int64() < min || value_->get_int64() > max) {
    expect(max == std::numeric_limits<std::int64_t>::max()
               ? fmt::format("a whole number, at least {}", min)
               : fmt::format("a whole number from {} to {}", min, max));
  }
  return value_->get_int64();
}

double Setting::positive_number() const {
  if (!value_->is_number() || value_->to_number<double>() <= 0) {
    expect("a number above 0");
  }
  return value_->to_number<double>();
}

std::string Setting::text() const {
  if (!value_->is_string()) {
    expect("text in quotes");
  }
  if (value_->get_string().empty() || value_->get_string().find('\0') != json::string::npos) {
    refuse("must not be empty or hold a null character.");
  }
  return std::string(value_->get_string());
}

std::vector<std::string> Setting::texts() const {
  std::vector<std::string> all;
  for (const Setting& item : items()) {
    all.push_back(item.text());
  }
  return all;
}

std::size_t Setting::one_of(const std::vector<std::string>& words) const {
  const auto found = std::ranges::find(words, text());
  if (found == words.end()) {
    refuse(fmt::format("cannot be {}.{}", quote(text()), suggestion(text(), words)));
  }
  return static_cast<std::size_t>(found - words.begin());
}

template <class Parse>
auto Setting::parsed(const Parse& parse) const {
  const std::string spelling = text();
  try {
    return parse(spelling);
  } catch (const Failure& failure) {
    refuse(fmt::format("is wrong. {}", failure.what()));
  }
}

Duration Setting::duration() const {
  if (*value_ == 0 || *value_ == "0") {
    return {};
  }
  if (!value_->is_string()) {
    expect(R"(a duration in quotes, such as "90s", "45m" or "2d")");
  }
  return parsed(parse_duration);
}

Duration Setting::positive_duration() const {
  if (duration() <= Duration{}) {
    expect("at least one second");
  }
  return duration();
}

std::int64_t Setting::size() const { return value_->is_string() ? parsed(parse_size) : integer(0); }

Instant Setting::instant() const {
  if (!value_->is_string()) {
    expect("a time such as 2027-01-05T06:00:00Z");
  }
  return parsed(parse_rfc3339);
}

std::vector<std::string> Setting::hosts() const {
  std::vector<std::string> all;
  for (const Setting& item : items()) {
    std::ranges::move(item.parsed(expand_hostlist), std::back_inserter(all));
    if (std::ssize(all) > limits::nodes) {
      refuse(fmt::format("names more than the limit of {} nodes.", limits::nodes));
    }
  }
  if (all.empty()) {
    refuse("names no node.");
  }
  return all;
}

std::string Setting::path() const {
  return (std::filesystem::absolute(file_->path).parent_path() / text()).lexically_normal();
}

std::vector<std::string> Setting::command() const {
  if (!value_->is_array() || value_->get_array().empty()) {
    expect(R"(a list of a program and its arguments, such as ["/usr/bin/logger", "hello"])");
  }
  std::vector<std::string> argv = texts();
  if (argv.front().find('/') != std::string::npos) {
    argv.front() = items().front().path();
  }
  return argv;
}

void Setting::refuse(std::string_view predicate) const {
  file_->refuse(key_, fmt::format("{} {}", key_.empty() ? "The file" : quote(key_), predicate));
}

const json::object& Setting::table() const {
  if (!value_->is_object()) {
    expect("a table of keys");
  }
  return value_->get_object();
}

std::string Setting::key_of(std::string_view name) const {
  return fmt::format("{}{}{}", key_, key_.empty() ? "" : ".", name);
}

void Setting::expect(std::string_view expected) const {
  const std::string found = value_->is_string()   ? "the text " + quote(value_->get_string())
                            : value_->is_double() ? fmt::format("'{:#}'", value_->get_double())
                                                  : quote(json::serialize(*value_));
  refuse(fmt::format("must be {}, not {}.", expected, found));
}

}  // namespace tutti
