#pragma once

#include <cstdint>

#include "tests/benchmarks/grid/callers.hpp"
#include "tests/fixtures/slurm_cluster.hpp"

namespace tutti::benchmarks {

/// A private Slurm of one cluster, called through libslurm. Once in a process, since the library
/// reads one configuration.
class SlurmPeer {
 public:
  enum class Nodes : std::uint8_t { by_count, by_name };

  SlurmPeer();

  /// Makes the workload's bookings numbered from `first`, with a thread for each client.
  Calls book(Count first, Count count, Nodes nodes, int clients) const;

 private:
  void book_one(Count number, Nodes nodes) const;

  fixtures::SlurmCluster cluster_;
  std::string account_ = fixtures::SlurmCluster::account();
};

}  // namespace tutti::benchmarks
