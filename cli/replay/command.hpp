#pragma once

#include "cli/framework/command.hpp"

namespace tutti::cli {

Command replay_command();

}  // namespace tutti::cli
