#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "sites/placement/survey.hpp"

namespace tutti::sites {

/// Picks nodes for a need, in whatever steps its caller takes, and never breaks a quota.
class Picker {
 public:
  enum class Reach : std::uint8_t { free, borrowed };

  Picker(const Survey& survey, std::vector<Count> counts);

  /// The need's own nodes, each with the tasks that it had.
  void keep_own(Reach reach);
  /// The same, whether or not they have room. Returns those that are in none of the lanes.
  std::vector<Holding> keep_own_regardless();
  /// Gives up on each selector that could not keep all that it had.
  void stop_where_own_is_lost();
  void take_preferred(const Candidates& preferred);
  void follow_policies(Reach reach);
  /// As few nodes as can be, whatever the policies.
  void pack(Reach reach);

  bool done() const;
  /// For each selector.
  const std::vector<Count>& picked() const { return picked_; }
  std::vector<Holding> holdings() const;
  /// The last quota that kept it from a node, or null.
  const Quota* stopped_by() const { return stopped_by_; }

  /// The nodes that have free room, in the policies' order.
  Candidates candidates();

 private:
  /// The lowest goes first.
  using Rank = std::tuple<Count, bool, NodeId>;

  static const Lot::Space& space_of(const Lot& lot, Reach reach);
  static Rank rank_of(Lots::const_iterator lot, Reach reach);
  Count missing(const Lot& lot) const;
  void follow_policy(const Lane& lane, Reach reach);
  template <class Visitor>
  void for_each_own(Visitor visit);

  void fill(Lots::iterator lot, Count tasks);
  Count nodes_within_quotas(const Lot& lot, Count tasks, Count wanted);
  Count tasks_within_shares(const Lot& lot) const;
  Steps cost(const Quota& quota, const Lot& lot, Count tasks) const;
  void grant(Lots::iterator lot, Count tasks);

  const Survey& survey_;
  const std::vector<Quota>& quotas_;
  Lots lots_;
  std::vector<Steps> quotas_left_;
  std::vector<Count> counts_;
  std::vector<Count> picked_;
  std::vector<bool> stopped_;
  const Quota* stopped_by_ = nullptr;
};

}  // namespace tutti::sites
