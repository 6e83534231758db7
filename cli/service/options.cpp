#include "cli/service/options.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "support/log.hpp"

namespace tutti::cli {

Option state_option(std::string_view service) {
  return {"--state", "DIR",
          fmt::format("The {0}'s state folder (default: ~/.local/state/tutti/{0}, or for root "
                      "/var/lib/tutti/{0})",
                      service)};
}

std::filesystem::path default_state_folder(std::string_view service) {
  const auto folder_in = [](const char* variable) {
    const char* value = std::getenv(variable);
    return std::filesystem::path(value == nullptr ? "" : value);
  };
  if (::geteuid() == 0) {
    return std::filesystem::path("/var/lib/tutti") / service;
  }
  if (const std::filesystem::path state = folder_in("XDG_STATE_HOME"); state.is_absolute()) {
    return state / "tutti" / service;
  }
  if (const std::filesystem::path home = folder_in("HOME"); home.is_absolute()) {
    return home / ".local/state/tutti" / service;
  }
  throw Failure(Reason::invalid, "HOME is not set, so name a state folder with --state.");
}

std::filesystem::path state_folder(const Arguments& arguments, std::string_view service) {
  const std::optional<std::string> given = arguments.text("--state");
  if (given && given->empty()) {
    Arguments::refuse("--state", "Name a folder.");
  }
  return given ? std::filesystem::absolute(*given) : default_state_folder(service);
}

std::vector<Option> with_log_options(std::vector<Option> options) {
  options.push_back({"--log-level", "LEVEL", "debug, info (the default), warning, error or off"});
  options.push_back(
      {"--log-format", "FORMAT", "text (the default), or json for one object a line"});
  return options;
}

void configure_log(const Arguments& arguments) {
  namespace log = support::log;
  const auto level = arguments.one_of("--log-level", {"debug", "info", "warning", "error", "off"});
  const auto format = arguments.one_of("--log-format", {"text", "json"});
  log::configure(log::parse_level(level.value_or("")).value_or(log::Level::info),
                 log::parse_format(format.value_or("")).value_or(log::Format::text));
}

}  // namespace tutti::cli
