#pragma once

#include "cli/framework/command.hpp"

namespace tutti::cli {

/// The whole tree of commands.
Command tutti_command();

}  // namespace tutti::cli
