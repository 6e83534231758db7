#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string_view>
#include <thread>

#include "support/random.hpp"
#include "tests/integration/harness/standbys.hpp"
#include "tests/integration/harness/traffic.hpp"

// How long three-site bookings stop when the leader fails, with every setting at its default. Each
// figure runs from the fault until a booking that was first asked for after it is confirmed.

namespace tutti::benchmarks {
namespace {

using harness::Broker;

struct LeaderFault {
  const char* name;
  const char* target;
  std::function<void(Broker&)> strike;
  std::function<void(Broker&)> mend;
};

void time_failovers(harness::GridWithStandby& pair, const harness::Traffic& traffic,
                    const LeaderFault& fault, int rounds) {
  std::vector<double> seconds;
  for (int round = 0; round < rounds; ++round) {
    traffic.await_booking();
    Broker& leader = pair.leader();
    // Out of step with the standby's and the sites' timers.
    std::this_thread::sleep_for(Millis{support::random_below(1'000)});
    const auto start = std::chrono::steady_clock::now();
    fault.strike(leader);
    traffic.await_booking();
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    fault.mend(leader);
  }
  std::ranges::sort(seconds);
  fmt::print("{:<26}{:>6}{:>8.2f} s{:>8.2f} s{:>8}\n", fault.name, rounds,
             seconds[seconds.size() / 2], seconds.back(), fault.target);
}

int run_failover_benchmark(bool quick) {
  const int rounds = quick ? 1 : 25;
  harness::GridWithStandby pair;
  harness::Traffic traffic(pair.grid, pair.brokers);
  fmt::print("{:<26}{:>6}{:>10}{:>10}{:>8}\n", "fault", "times", "median", "worst", "target");
  time_failovers(pair, traffic, {"no fault (the floor)", "", [](Broker&) {}, [](Broker&) {}},
                 rounds);
  time_failovers(pair, traffic, {"kill -9 of the leader", "3 s", &Broker::kill, &Broker::start},
                 rounds);
  if (!quick) {
    time_failovers(pair, traffic, {"SIGSTOP of the leader", "15 s", &Broker::freeze, &Broker::thaw},
                   rounds);
    const auto restart = [&](Broker&) {
      pair.postgres.crash();
      pair.postgres.start();
    };
    time_failovers(pair, traffic, {"a crash of PostgreSQL", "", restart, [](Broker&) {}}, 10);
  }
  const harness::Words discrepancies = traffic.finish();
  for (const std::string& sentence : discrepancies) {
    fmt::print(stderr, "{}\n", sentence);
  }
  fmt::print("{} bookings, {} discrepancies\n", traffic.booked(), discrepancies.size());
  return discrepancies.empty() ? 0 : 1;
}

}  // namespace
}  // namespace tutti::benchmarks

int main(int argc, char** argv) {
  const bool quick = argc == 2 && std::string_view(argv[1]) == "--quick";
  if (argc > 1 && !quick) {
    fmt::print(stderr, "usage: failover_benchmark [--quick]\n");
    return 2;
  }
  return tutti::benchmarks::run_failover_benchmark(quick);
}
