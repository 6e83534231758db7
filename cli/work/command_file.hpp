#pragma once

#include <string_view>
#include <vector>

#include "protocol/work.hpp"

namespace tutti::cli {

/// The units of a decoded file: the API's list of them in JSON, or else one command a line, quoted
/// as for a shell. Throws `Failure` (invalid), naming the line or the field.
std::vector<api::WorkSpec> parse_command_file(std::string_view text);

}  // namespace tutti::cli
