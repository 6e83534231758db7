#pragma once

#include <string>

#include "protocol/api.hpp"
#include "protocol/site_status.hpp"

namespace tutti::cli {

/// One site: its nodes grouped by state, its power rules, blocks and handles.
std::string render_site(const SiteView& site);

/// The grid: one line a pool, then each site's rules and whatever is amiss.
std::string render_sites(const api::SiteList& list);

/// For the sites that turn nodes off: how many are in each state, the rules and the energy saved.
std::string render_power(const std::vector<SiteView>& sites);

}  // namespace tutti::cli
