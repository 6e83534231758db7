#pragma once

#include <fmt/core.h>

#include <string>

#include "protocol/hostlist.hpp"
#include "tests/integration/site/site_test.hpp"

namespace tutti::harness {

/// A host list.
inline std::string nodes_with_power(const Site& site, PowerState power) {
  std::vector<std::string> names;
  for (const NodeView& node : view_of(site).nodes) {
    if (node.power == power) {
      names.push_back(node.name);
    }
  }
  return compress_hostlist(names);
}

inline void wait_for_power(const Site& site, PowerState power, const std::string& nodes) {
  wait_until(fmt::format("just '{}' have that power state", nodes),
             [&] { return nodes_with_power(site, power) == nodes; });
}

/// As early as the sites can.
inline Request soonest(Count nodes) { return {.nodes = nodes, .duration = hours{1}}; }

}  // namespace tutti::harness
