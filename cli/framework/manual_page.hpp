#pragma once

#include <string>

#include "cli/framework/command.hpp"

namespace tutti::cli {

/// The help of `root` and of every command below it, as roff for `man`.
std::string manual_page(const Command& root);

}  // namespace tutti::cli
