#pragma once

#include <map>
#include <string>
#include <vector>

#include "brokers/negotiation/negotiation.hpp"
#include "tests/unit/negotiation/fake_site.hpp"

namespace tutti::brokers {

/// Hours after midnight on the first day.
inline Instant hour(int hours) { return toys::origin + std::chrono::hours{hours}; }

/// A request for `nodes` for five hours, between hour 0 and hour `latest_end`.
toys::Case five_hours(std::vector<toys::Site> sites, Count nodes,
                      std::optional<std::vector<SiteChoice>> entries, int latest_end = 48);

/// Runs one negotiation against fake sites, a round trip at a time.
struct FakeGrid {
  explicit FakeGrid(const toys::Case& toy);

  /// Also checks that the sites hold what the outcome says, and nothing else.
  const Outcome& run();

  toys::Verdict verdict() const;
  const Error& error() const { return std::get<Error>(outcome.result); }
  /// The steps, such as "hold a 23 at 24h".
  std::vector<std::string> story() const;

  Search search;
  std::map<std::string, FakeSite> sites;
  /// The sites whose connections end, by the round trip whose questions they no longer get.
  std::map<int, std::string> losses;

  Outcome outcome;
  int round_trips = 0;
  Millis waited{};

 private:
  Progress round_trip(Negotiation& negotiation, const std::vector<SiteMessage>& messages);
  void check_holds() const;
  Now now() const { return {.wall = toys::origin + waited, .monotonic = Monotonic{waited}}; }
};

}  // namespace tutti::brokers
