#pragma once

#include <cstdlib>
#include <thread>

#include "support/random.hpp"
#include "tests/integration/harness/traffic.hpp"
#include "tests/integration/site/site_test.hpp"

namespace tutti::harness {

/// `full` if the environment has TUTTI_SOAK, which takes minutes.
inline int fault_count(int quick, int full) {
  return std::getenv("TUTTI_SOAK") != nullptr ? full : quick;
}

/// So that faults strike at any point of a booking.
inline void pause_at_random(std::uint64_t most_millis) {
  std::this_thread::sleep_for(std::chrono::microseconds{support::random_below(most_millis * 1000)});
}

/// Two sites of four nodes, a and b.
class FaultTest : public SiteTest {
 protected:
  static Request at_both(Count each = 2) {
    return nodes_for(2 * each, hours{1}, Choices{exactly("a", each), exactly("b", each)});
  }

  static Request only_at(const std::string& site) {
    return nodes_for(1, hours{1}, Choices{exactly(site, 1)});
  }

  /// Waits until both sites have just what the ledger has, and fails the test if they never do.
  void expect_agreement() {
    for (const Site* site : {&a_, &b_}) {
      Words found;
      const auto agrees = [&] {
        return (found = discrepancies_at(*site, ledger_of(grid_))).empty();
      };
      EXPECT_TRUE(eventually(agrees)) << testing::PrintToString(found);
    }
  }

  void await_sites() {
    grid_.wait_until_online("a");
    grid_.wait_until_online("b");
  }

  Site& a_ = grid_.add_site("a", pool_of("a[1-4]"));
  Site& b_ = grid_.add_site("b", pool_of("b[1-4]"));
};

}  // namespace tutti::harness
