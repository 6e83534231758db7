#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <string>

#include "cli/framework/arguments.hpp"

namespace tutti::cli {

/// Acts on each ID argument, and goes on past those that are refused. With --json it prints what
/// `act` returned, or the error. Returns the exit status of the first refusal.
int for_each_id(const Arguments& arguments,
                const std::function<boost::json::value(const std::string&)>& act);

}  // namespace tutti::cli
