#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/framework/command.hpp"

namespace tutti::cli {

/// `backup` and `migrate`, which go straight to the ledger. `options` are those by which the broker
/// is told where that is, and `locate` gives its location from them.
std::vector<Command> ledger_commands(const std::vector<Option>& options,
                                     const std::function<std::string(const Arguments&)>& locate);

}  // namespace tutti::cli
