#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "protocol/reservation.hpp"
#include "protocol/site_status.hpp"

namespace tutti::cli {

struct SiteLoad {
  SiteAvailability availability;
  Count node_count = 0;
};

/// Each site's load above the reservations, on one time axis, in at most `width` columns.
std::string render_timeline(const Interval& period, const std::vector<SiteLoad>& sites,
                            std::vector<Reservation> reservations, std::size_t width);

/// Each site's free nodes, one line for each change, up to `most_steps` a site.
std::string render_free(const std::vector<SiteAvailability>& sites, std::size_t most_steps);

}  // namespace tutti::cli
