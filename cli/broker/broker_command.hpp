#pragma once

#include "cli/framework/command.hpp"

namespace tutti::cli {

Command broker_command();

}  // namespace tutti::cli
