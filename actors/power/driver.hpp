#pragma once

#include <functional>
#include <vector>

#include "sites/power/calls.hpp"
#include "support/process.hpp"

namespace tutti::actors::power {

/// One program to run for some of a call's nodes, and how to read what comes of it.
struct Errand {
  support::Command command;
  std::function<std::vector<sites::PowerAnswer>(const support::Outcome&)> read;
};

/// The errands that together answer for every node of the call. Each has the site file's time
/// limit. Retrying is left to the site.
std::vector<Errand> errands_for(const sites::PowerCall& call, const sites::SiteConfig& config);

}  // namespace tutti::actors::power
