#pragma once

#include <string>

#include "cli/framework/command.hpp"

namespace tutti::cli {

/// A script that makes bash complete the commands and flags below `root`.
std::string bash_completion(const Command& root);

}  // namespace tutti::cli
