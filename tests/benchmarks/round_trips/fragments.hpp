#pragma once

#include <cstdint>
#include <vector>

#include "tests/fixtures/toy_grid.hpp"

namespace tutti::round_trips {

/// Five sites of eight nodes, each node blocked for about half of four weeks, a few hours at a
/// time.
std::vector<toys::Site> fragmented_sites(Instant from);

/// For 4 to 16 nodes of those sites, in their order, for 2 to 5 hours within those weeks.
Request random_request(const std::vector<toys::Site>& sites, Instant from, std::uint64_t seed);

struct PlainSearch {
  /// With the one that prepares.
  std::int64_t round_trips = 0;
  toys::Verdict verdict;
};

/// What the rounds of holds would take with no offers: to the end of the window for each
/// distribution, shifting one step at a time.
PlainSearch search_plainly(const std::vector<toys::Site>& sites, const Request& request);

}  // namespace tutti::round_trips
