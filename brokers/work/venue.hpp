#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "brokers/commit/records.hpp"
#include "protocol/work.hpp"

namespace tutti::brokers {

/// A reservation, as the place where its units run.
class Venue {
 public:
  explicit Venue(BookingPtr booking);

  const Booking& booking() const { return *booking_; }

  bool has_node(const std::string& site, const std::string& host) const;
  bool is_open(const std::string& site, Instant now) const;

  /// One entry for each part, each node once.
  const std::vector<api::WorkSiteHosts>& nodes() const { return nodes_; }

 private:
  BookingPtr booking_;
  std::vector<api::WorkSiteHosts> nodes_;
  std::map<std::string, std::set<std::string>> hosts_;
};

}  // namespace tutti::brokers
