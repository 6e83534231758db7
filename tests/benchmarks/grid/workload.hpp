#pragma once

#include <string>
#include <vector>

#include "tests/integration/harness/grid.hpp"

namespace tutti::benchmarks {

inline constexpr int nodes_in_cluster = 1'000;
inline constexpr int nodes_in_part = 4;

/// The booking of this number takes an hour, which it shares with as many others as fill four
/// fifths of a cluster. Tutti, Slurm and the floor are all given the same.
Interval interval_of(Count number);
/// Nodes that are free for it, for a peer that is not to choose them.
std::string nodes_of(Count number);
/// The call that books it at each of the sites, as early as they can from its hour.
std::string booking_call(Count number, const harness::Words& sites);

/// `params` has no braces around it.
std::string call_text(std::string_view method, std::string_view params);
/// A call that makes a reservation. `more` are further parameters, each after a comma.
std::string create_call(const harness::Words& sites, Count nodes_at_each, Duration duration,
                        std::string_view more);
/// The call that cancels the reservation in an answer.
std::string cancel_call(std::string_view answer);

/// Starts sites until there are `count` in `names`.
void add_sites(harness::Grid& grid, harness::Words& names, int count, int nodes);

/// A grid with three sites, each the size of a cluster.
struct ThreeSites {
  explicit ThreeSites(const harness::BrokerOptions& options = {});

  actors::transport::DialOptions dial_options() {
    return grid.broker().dial_options(grid.token("ada"));
  }
  auto bookings() const {
    return [this](Count number) { return booking_call(number, sites); };
  }

  harness::Grid grid;
  harness::Words sites;
};

}  // namespace tutti::benchmarks
