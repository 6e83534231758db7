#include "cli/jobs/job_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/stream_parser.hpp>
#include <utility>

#include "cli/jobs/gur.hpp"
#include "protocol/error.hpp"
#include "protocol/json_codec.hpp"
#include "protocol/limits.hpp"
#include "protocol/local_time.hpp"
#include "protocol/scanner.hpp"
#include "protocol/time_text.hpp"
#include "support/text_file.hpp"
#include "support/toml.hpp"

namespace tutti::cli {
namespace {

/// The JSON in the form of a TOML document, with no lines.
support::TomlDocument parse_json_job(std::string_view text) {
  try {
    return {.root = parse_json(text)};
  } catch (const Failure& failure) {
    json::error_code problem;
    const std::size_t good = json::stream_parser().write(text, problem);
    throw support::TextError(fmt::format(
        "Line {}: {}", 1 + std::ranges::count(text.substr(0, good), '\n'), failure.what()));
  }
}

/// Rewrites the durations, sizes and times that are spelled as on the command line.
json::value in_api_spelling(const SettingsFile& file, Instant now) {
  const Setting root = file.root();
  json::value values = file.values;
  const auto respell = [&](const char* key, const auto& parse) {
    const auto entry = root.find(key);
    if (!entry || !entry->value().is_string()) {
      return;
    }
    try {
      values.as_object()[key] = to_json(parse(entry->value().get_string()));
    } catch (const Failure& failure) {
      entry->refuse(fmt::format("is wrong. {}", failure.what()));
    }
  };
  const auto as_time = [&](std::string_view text) { return parse_time(text, now); };
  respell("duration", parse_duration);
  respell("memory_per_task", parse_size);
  respell("earliest_start", as_time);
  respell("latest_end", as_time);
  respell("start", [&](std::string_view text) {
    return trimmed(text) == "now" ? Start{} : Start{as_time(text)};
  });
  return values;
}

[[noreturn]] void refuse_in_file(const SettingsFile& file, const Failure& failure) {
  file.refuse(failure.error().field.value_or(""), failure.what());
}

}  // namespace

void JobFile::validate() const {
  try {
    tutti::validate(request);
  } catch (const Failure& failure) {
    refuse_in_file(source, failure);
  }
}

JobFile read_job_file(const std::filesystem::path& path, Instant now) {
  try {
    return parse_job_file(path, support::read_text_file(path, limits::message_bytes), now);
  } catch (const support::TextError& error) {
    SettingsFile{.path = path}.refuse("", error.what());
  }
}

JobFile parse_job_file(const std::filesystem::path& path, std::string_view text, Instant now) {
  if (trimmed(text).empty()) {
    SettingsFile{.path = path}.refuse("", "It is empty.");
  }
  const bool is_json = trimmed(text).starts_with('{');
  if (!is_json && is_gur(text)) {
    return parse_gur(path, text);
  }
  JobFile job{.source = SettingsFile::load(path, [&] {
                return is_json ? parse_json_job(text)
                               : support::parse_toml(text, limits::nesting_depth);
              })};
  const json::value values = in_api_spelling(job.source, now);
  try {
    job.request = from_json<Request>(values);
  } catch (const Failure& failure) {
    refuse_in_file(job.source, failure);
  }
  return job;
}

}  // namespace tutti::cli
