#pragma once

#include <string>
#include <vector>

#include "tests/fixtures/postgres.hpp"
#include "tests/integration/harness/grid.hpp"

namespace tutti::harness {

/// A grid with two brokers on a PostgreSQL of its own.
struct GridWithStandby {
  /// `config` is the file of both brokers.
  explicit GridWithStandby(const std::string& config = "")
      : grid({.config = config, .arguments = {"--ledger", postgres.new_ledger_url()}}),
        brokers{&grid.broker(), &grid.add_standby()} {}

  /// Waits until one leads. None may be frozen.
  Broker& leader();

  fixtures::Postgres postgres;
  Grid grid;
  std::vector<Broker*> brokers;
};

}  // namespace tutti::harness
