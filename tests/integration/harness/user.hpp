#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/reservation.hpp"
#include "protocol/site_status.hpp"
#include "tests/integration/harness/grid.hpp"

namespace tutti::harness {

/// A user's connection, in the protocol's own types. It hears of all events from its making on.
class User {
 public:
  User(Grid& grid, const std::string& name);

  /// These throw a refusal as a `Failure`.
  Reservation book(const Request& request);
  Reservation change(const Change& change);
  Reservation get(const Reservation& reservation);
  Reservation cancel(const Reservation& reservation);

  /// The error of a call that must fail.
  Error refusal(const Request& request);
  Error refusal(const Change& change);

  /// Passes over events until one of this type, such as "degraded", for this reservation.
  Event await(std::string_view type, const Reservation& reservation);

  Client& client() { return client_; }

 private:
  Client client_;
};

ReservationId id_of(const Reservation& reservation);

/// Such as "a:a[1-2] b:b1".
std::string hosts_of(const Reservation& reservation);

/// What the site itself says.
SiteView view_of(const Site& site);
std::vector<PartView> parts_of(const Site& site);

/// Waits until the site has nothing uncommitted, and gives its parts.
std::vector<PartView> settled_parts_of(const Site& site);

/// So many hours after a midnight that is a few days ahead, and the same for the whole program.
Instant hour(int hours);

}  // namespace tutti::harness
