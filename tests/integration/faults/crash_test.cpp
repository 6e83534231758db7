#include <fmt/core.h>

#include "tests/integration/faults/fault_test.hpp"
#include "tests/integration/harness/standbys.hpp"

namespace tutti::harness {

TEST(Crashes, OfBrokerAndSitesUnderLoadLoseNothingAndLeaveNothing) {
  Grid grid;
  Traffic traffic(grid, {&grid.broker()});
  const int kills = fault_count(20, 200);
  for (int kill = 0; kill < kills; ++kill) {
    // The other times, the grid is still recovering from the last.
    if (support::random_below(3) > 0) {
      traffic.await_booking();
    }
    pause_at_random(100);
    if (support::random_below(2) == 0) {
      grid.broker().restart();
    } else {
      grid.site(traffic.sites()[support::random_below(traffic.sites().size())]).restart();
    }
  }
  traffic.await_booking();
  EXPECT_THAT(traffic.finish(), IsEmpty());
  fmt::print("{} kills, {} bookings\n", kills, traffic.booked());
}

TEST(Failovers, AndRestartsOfPostgresUnderLoadLoseNothingAndLeaveNothing) {
  GridWithStandby pair("lease = '3s'");
  Traffic traffic(pair.grid, pair.brokers);
  const int failovers = fault_count(5, 50);
  for (int failover = 1; failover <= failovers; ++failover) {
    Broker& leader = pair.leader();
    traffic.await_booking();
    pause_at_random(100);
    if (failover % 2 == 0) {
      leader.freeze();
      traffic.await_booking();
      leader.thaw();
    } else {
      leader.kill();
      traffic.await_booking();
      leader.start();
    }
    if (failover % 5 == 0) {
      pause_at_random(100);
      pair.postgres.crash();
      pair.postgres.start();
    }
    traffic.await_booking();
  }
  EXPECT_THAT(traffic.finish(), IsEmpty());
  fmt::print("{} failovers, {} bookings\n", failovers, traffic.booked());
}

TEST(Failovers, AreHiddenByTheCommandLine) {
  GridWithStandby pair;
  pair.grid.add_site("a", pool_of("a[1-4]"));
  User ada(pair.grid, "ada");
  Daemon watch("watch", pair.grid.tutti_as("ada", {"watch", "--json"}));
  watch.start();
  const auto has_seen = [&](const Reservation& reservation) {
    return watch.output().find(id_of(reservation).text) != std::string::npos;
  };
  wait_until("the watch has begun", [&] {
    const Reservation probe = ada.book(nodes_for(1, hours{1}));
    return eventually([&] { return has_seen(probe); }, Millis{500});
  });
  const std::size_t before = ledger_of(pair.grid).size();

  watch.freeze();
  pair.leader().kill();
  const support::Outcome booked =
      pair.grid.tutti("ada", {"reserve", "--nodes", "1", "--duration", "1h", "--name", "after"});
  ASSERT_TRUE(booked.ok()) << booked.describe();
  watch.thaw();
  const auto ledger = ledger_of(pair.grid);
  EXPECT_EQ(ledger.size(), before + 1);
  const auto after =
      std::ranges::find_if(ledger, [](const auto& each) { return each.second.name == "after"; });
  ASSERT_NE(after, ledger.end());
  EXPECT_TRUE(eventually([&] { return has_seen(after->second); }));
}

}  // namespace tutti::harness
