#include <algorithm>

#include "protocol/json_codec.hpp"
#include "tests/integration/faults/fault_test.hpp"

namespace tutti::harness {

/// Each request needs all of three sites, and lists them in another order than the last.
class Crowd : public testing::Test {
 protected:
  static constexpr int requests = 64;

  // The limits are for a machine so loaded that 64 requests outlast the usual ones.
  Crowd() : grid_({.config = "[limits]\nsite_wait = '50s'\nnegotiation = '55s'"}) {
    for (const std::string& site : sites_) {
      grid_.add_site(site, pool_of(site + "[1-4]"));
    }
  }

  /// The starts of those that were booked. All others must have been told `no_fit`.
  std::vector<Instant> ask_at_once(Count at_each_site, std::optional<Instant> latest_end) {
    std::vector<Client> clients;
    for (const char* user : {"ada", "bob", "cy", "dee"}) {
      clients.push_back(grid_.client(user));
    }
    std::vector<std::int64_t> calls;
    for (std::size_t index = 0; index < requests; ++index) {
      Request request = nodes_for(3 * at_each_site, hours{1}, Choices());
      request.latest_end = latest_end;
      std::ranges::next_permutation(sites_);
      for (const std::string& site : sites_) {
        request.sites->push_back(exactly(site, at_each_site));
      }
      calls.push_back(clients[index % 4].begin("reservation.create", to_json(request)));
    }
    std::vector<Instant> starts;
    for (std::size_t index = 0; index < requests; ++index) {
      const Result<json::value> result = clients[index % 4].finish(calls[index]);
      if (const auto* error = std::get_if<Error>(&result)) {
        EXPECT_EQ(error->reason, Reason::no_fit) << error->message;
      } else {
        starts.push_back(from_json<Reservation>(std::get<json::value>(result)).start);
      }
    }
    for (const std::string& site : sites_) {
      settled_parts_of(grid_.site(site));
      EXPECT_THAT(discrepancies_at(grid_.site(site), ledger_of(grid_)), IsEmpty());
    }
    std::ranges::sort(starts);
    return starts;
  }

  static std::vector<Instant> hourly(int count, int at_once) {
    std::vector<Instant> starts;
    starts.reserve(static_cast<std::size_t>(count));
    for (int index = 0; index < count; ++index) {
      starts.push_back(hour(index / at_once));
    }
    return starts;
  }

  Grid grid_;
  Words sites_{"a", "b", "c"};
};

TEST_F(Crowd, WithRoomForTenGetsExactlyTen) { EXPECT_EQ(ask_at_once(2, hour(5)), hourly(10, 2)); }

TEST_F(Crowd, WithNoDeadlineIsBookedWithNoGap) {
  EXPECT_EQ(ask_at_once(4, std::nullopt), hourly(requests, 1));
}

}  // namespace tutti::harness
