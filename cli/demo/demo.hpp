#pragma once

#include "cli/framework/command.hpp"

namespace tutti::cli {

Command demo_command();

}  // namespace tutti::cli
