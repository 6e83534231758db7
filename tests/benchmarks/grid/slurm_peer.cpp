#include "tests/benchmarks/grid/slurm_peer.hpp"

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <future>
#include <stdexcept>

#include "tests/benchmarks/grid/workload.hpp"

namespace tutti::benchmarks {

SlurmPeer::SlurmPeer() : cluster_({.nodes = nodes_in_cluster, .one_range = true}) {
  slurm_init(cluster_.conf().c_str());
}

Calls SlurmPeer::book(Count first, Count count, Nodes nodes, int clients) const {
  std::atomic<Count> next = first;
  const auto client = [&] {
    Samples times;
    for (Count number = next++; number < first + count; number = next++) {
      times.add(seconds_of([&] { book_one(number, nodes); }));
    }
    return times;
  };
  Calls calls;
  calls.seconds = seconds_of([&] {
    std::vector<std::future<Samples>> running(static_cast<std::size_t>(clients));
    std::ranges::generate(running, [&] { return std::async(std::launch::async, client); });
    for (std::future<Samples>& each : running) {
      calls.times.add(each.get());
    }
  });
  return calls;
}

void SlurmPeer::book_one(Count number, Nodes nodes) const {
  std::string name = fmt::format("r{}", number);
  std::string users = account_;
  std::string hosts = nodes_of(number);
  std::array<std::uint32_t, 2> counts{nodes_in_part, 0};
  const Interval interval = interval_of(number);
  resv_desc_msg_t request;
  slurm_init_resv_desc_msg(&request);
  request.name = name.data();
  request.users = users.data();
  request.start_time = interval.start.time_since_epoch().count();
  request.end_time = interval.end.time_since_epoch().count();
  if (nodes == Nodes::by_count) {
    request.node_cnt = counts.data();
  } else {
    request.node_list = hosts.data();
  }
  char* made = slurm_create_reservation(&request);
  if (made == nullptr) {
    throw std::runtime_error(
        fmt::format("Slurm refused {}: {}", name, slurm_strerror(slurm_get_errno())));
  }
  std::free(made);
}

}  // namespace tutti::benchmarks
