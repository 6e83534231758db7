#pragma once

#include <cstdint>
#include <vector>

#include "sites/power/demand.hpp"

namespace tutti::sites::power {

struct Rule {
  NodeSet nodes;
  SpareResource resource = SpareResource::nodes;
  std::int64_t limit = 0;

  /// What one of the pool's nodes has to spare when it is idle.
  std::int64_t whole(const PoolConfig& pool) const;
  /// What is free on those of the rule's nodes that are among `counted`.
  std::int64_t value(const Inventory& inventory, const Demand& demand,
                     const NodeSet& counted) const;
};

struct Rules {
  std::vector<Rule> max_spare;
  std::vector<Rule> min_spare;
};

Rules rules_of(const PowerConfig& config, const Inventory& inventory);

}  // namespace tutti::sites::power
