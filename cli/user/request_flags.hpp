#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cli/framework/command.hpp"
#include "protocol/request.hpp"

// From flags to requests. What cannot be read throws `Failure` (invalid), naming the flag.

namespace tutti::cli {

/// "NAME[/POOL][:COUNT]" or "NAME[/POOL]:[MIN]-[MAX]".
SiteChoice parse_site_choice(std::string_view text);

/// "CLASS[:PRIORITY]".
ResourceWish parse_resource_wish(std::string_view text);

/// The sum of the counts, if every one is exact.
std::optional<Count> exact_total(const std::vector<SiteChoice>& sites);

std::vector<Option> request_options();
std::vector<Option> change_options();

/// The job file, if there is one, with the flags laid over it. The result is valid.
Request request_from(const Arguments& arguments);

/// Not yet validated.
Change change_from(const Arguments& arguments);

}  // namespace tutti::cli
