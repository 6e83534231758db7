#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <memory>
#include <optional>
#include <utility>

#include "sites/calendar/free_gaps.hpp"

namespace tutti::sites {

/// Finds the first start at which enough nodes of one set are free, and remembers where they were
/// not, so that the next search need not cross the same backlog.
///
/// Time is halved again and again into stretches. Each keeps the bounds that searches have shown
/// for it: "from no start in here are more than n nodes free for d". A booking leaves them true.
/// A cancellation loosens only those that it reaches.
class StartFinder {
 public:
  explicit StartFinder(NodeSet nodes) : nodes_(std::move(nodes)) {}

  const NodeSet& nodes() const { return nodes_; }

  std::optional<Instant> find(const FreeGaps& gaps, Count count, Duration duration,
                              Interval starts);
  /// That many nodes were given back for `given`, and their gaps now lie within `hull`.
  void loosen(Count nodes, Interval given, Interval hull);
  void forget_before(Instant instant);

 private:
  struct Bound {
    Duration duration{};
    Count most = 0;
  };
  struct Stretch {
    /// By duration.
    boost::container::small_vector<Bound, 6> bounds;
    std::unique_ptr<std::array<Stretch, 2>> halves;

    void learn(Bound bound);
  };
  class Search;
  struct Release;

  static void loosen(Stretch& stretch, Interval span, const Release& release);

  NodeSet nodes_;
  Stretch root_;
  Duration longest_{};
};

}  // namespace tutti::sites
