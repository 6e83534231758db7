#pragma once

#include <string>
#include <vector>

#include "brokers/commit/records.hpp"

namespace tutti::brokers {

/// Both sides' accounts of one site's parts.
struct Accounts {
  std::string site;
  /// The ledger's. Only what was decided or set under it can be presumed.
  std::string incarnation;
  /// An administrator has said that the ledger is right in any case.
  bool settle = false;
  Instant now{};
  std::vector<BookingPtr> in_ledger;
  std::vector<wire::SetPart> unacknowledged;
  std::vector<wire::PartSummary> at_site;
  std::vector<wire::PreparedPart> prepared;
};

struct Comparison {
  /// The site's new outbox, without positions.
  std::vector<wire::SetPart> orders;
  std::vector<Difference> differences;
};

/// Goes through every part, and orders what brings the site into line with the ledger.
Comparison compare(const Accounts& accounts);

}  // namespace tutti::brokers
