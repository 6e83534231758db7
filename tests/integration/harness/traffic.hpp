#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "tests/integration/harness/user.hpp"

namespace tutti::harness {

/// Users who book across sites, change and cancel without a pause, each on a thread of their own.
/// They repeat a call until it has an answer, on whichever broker leads, and remember the answers.
class Traffic {
 public:
  /// Adds three sites to the grid, and starts the users. `brokers` are all that the grid has.
  Traffic(Grid& grid, const std::vector<Broker*>& brokers, int users = 4);
  ~Traffic();

  const Words& sites() const { return sites_; }

  /// How many bookings have been confirmed.
  std::int64_t booked() const { return booked_; }

  /// Returns once a booking has been confirmed that was first asked for after this call.
  void await_booking() const;

  /// Lets each user finish their call, and waits for the grid to come to rest. Gives a sentence for
  /// each way in which the users' answers, the ledger and the sites then disagree.
  Words finish();

 private:
  using Told = std::map<ReservationId, Reservation>;
  class Customer;

  Words discrepancies(const Told& told) const;

  Grid& grid_;
  Words sites_{"a", "b", "c"};
  std::atomic<bool> stopping_ = false;
  std::atomic<std::int64_t> booked_ = 0;
  std::atomic<std::int64_t> last_asked_ = 0;
  std::atomic<std::int64_t> newest_booked_ = 0;
  std::vector<std::future<Told>> users_;
};

/// Every reservation in the ledger, in any state.
std::map<ReservationId, Reservation> ledger_of(Grid& grid);

/// A sentence for each part that the site has and should not, lacks, or has booked twice.
Words discrepancies_at(const Site& site, const std::map<ReservationId, Reservation>& ledger);

}  // namespace tutti::harness
