#pragma once

#include <string>

#include "cli/framework/command.hpp"

namespace tutti::cli {

/// `path` is how the command is called, such as "tutti token create".
std::string help_text(const Command& command, const std::string& path);

}  // namespace tutti::cli
