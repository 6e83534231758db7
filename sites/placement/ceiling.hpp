#pragma once

#include <vector>

#include "sites/placement/scope.hpp"

namespace tutti::sites {

/// The most that each selector, and all together, could get at each start of a page. It adds up
/// room and picks no nodes, so it is cheap, and for most needs it is also exact.
class Ceiling {
 public:
  /// The same nodes must be usable throughout the page.
  Ceiling(const Scope& scope, Interval page);

  /// The starts at which what really fits may differ from a second earlier, in order.
  std::vector<Instant> turning_points() const;
  wire::OfferStep at(Instant start, const std::vector<Count>& enough) const;
  /// Whether a step that `at` gave fits, whichever nodes are picked.
  bool is_certain(const wire::OfferStep& step) const;

 private:
  void add_lane(const Lane& lane, const std::vector<Steps>& quotas_left);

  const Scope& scope_;
  Interval page_;
  std::vector<Steps> counts_;
  Steps total_;
  /// So many tasks break no quota, even if each has a node to itself.
  Steps certain_;
};

}  // namespace tutti::sites
