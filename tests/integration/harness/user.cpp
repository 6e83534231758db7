#include "tests/integration/harness/user.hpp"

#include <fmt/format.h>

#include "protocol/hostlist.hpp"
#include "protocol/json_codec.hpp"

namespace tutti::harness {

User::User(Grid& grid, const std::string& name) : client_(grid.client(name)) {
  client_.call("events.subscribe");
}

Reservation User::book(const Request& request) {
  return from_json<Reservation>(client_.call("reservation.create", to_json(request)));
}

Reservation User::change(const Change& change) {
  return from_json<Reservation>(client_.call("reservation.change", to_json(change)));
}

Reservation User::get(const Reservation& reservation) {
  return from_json<Reservation>(client_.call("reservation.get", {{"id", id_of(reservation).text}}));
}

Reservation User::cancel(const Reservation& reservation) {
  return from_json<Reservation>(
      client_.call("reservation.cancel", {{"id", id_of(reservation).text}}));
}

Error User::refusal(const Request& request) {
  return client_.refusal("reservation.create", to_json(request));
}

Error User::refusal(const Change& change) {
  return client_.refusal("reservation.change", to_json(change));
}

Event User::await(std::string_view type, const Reservation& reservation) {
  while (true) {
    auto event = from_json<Event>(client_.await_event(fmt::format("reservation.{}", type)));
    if (event.reservation.id == reservation.id) {
      return event;
    }
  }
}

ReservationId id_of(const Reservation& reservation) {
  return reservation.id.value_or(ReservationId{});
}

std::string hosts_of(const Reservation& reservation) {
  std::vector<std::string> words;
  words.reserve(reservation.parts.size());
  for (const Part& part : reservation.parts) {
    words.push_back(part.site + ":" + compress_hostlist(part.nodes));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

SiteView view_of(const Site& site) { return from_json<SiteView>(site.status()); }

std::vector<PartView> parts_of(const Site& site) {
  return from_json<std::vector<PartView>>(site.parts());
}

std::vector<PartView> settled_parts_of(const Site& site) {
  wait_until("the site has nothing uncommitted", [&] { return site.status().at("holds") == 0; });
  return parts_of(site);
}

Instant hour(int hours) {
  static const Instant midnight =
      std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now()) +
      std::chrono::days{3};
  return midnight + std::chrono::hours{hours};
}

}  // namespace tutti::harness
