#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <string>

namespace tutti::simulation {

/// How often each noteworthy thing has happened, to show that the seeds reach it.
using Tally = std::map<std::string, std::int64_t>;

/// Invents a grid, its users and its faults from the seed, and runs it until it is at rest.
/// Returns the promise that was broken, if any.
std::optional<std::string> run_episode(std::uint64_t seed, Tally& tally, std::ostream* trace);

}  // namespace tutti::simulation
