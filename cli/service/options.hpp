#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "cli/framework/command.hpp"

// What the commands of both long-running programs share. `service` is "broker" or "site".

namespace tutti::cli {

Option state_option(std::string_view service);

/// Under /var/lib/tutti for root, and under the user's XDG state folder for anyone else.
std::filesystem::path default_state_folder(std::string_view service);

/// --state or else the default, made absolute.
std::filesystem::path state_folder(const Arguments& arguments, std::string_view service);

/// `options`, and after them --log-level and --log-format.
std::vector<Option> with_log_options(std::vector<Option> options);
void configure_log(const Arguments& arguments);

}  // namespace tutti::cli
