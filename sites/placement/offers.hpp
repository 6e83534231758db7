#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sites/placement/scope.hpp"

// What a need could get over many starts. allocator.hpp has the meanings.

namespace tutti::sites {

wire::Capacity capacity_for(const Scope& scope);
wire::Offer offer_for(const Scope& scope, const std::vector<Count>& enough, Instant from,
                      Instant latest_start, std::int64_t max_steps);
std::optional<Instant> earliest_for(const Scope& scope, const std::vector<Count>& counts,
                                    Instant from, Instant latest_start);

}  // namespace tutti::sites
