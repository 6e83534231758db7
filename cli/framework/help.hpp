#pragma once

#include <string>

#include "cli/framework/command.hpp"

namespace tutti::cli {

/// Such as "--after TIME".
std::string synopsis_of(const Option& option);

/// Such as "tutti extend ID DURATION [OPTIONS]".
std::string usage_of(const Command& command, const std::string& path);

/// `path` is how the command is called, such as "tutti token create".
std::string help_text(const Command& command, const std::string& path);

}  // namespace tutti::cli
