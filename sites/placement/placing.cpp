#include "sites/placement/placing.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace tutti::sites {
namespace {

using Reach = Picker::Reach;

void keep_what_runs(Picker& picker, const Survey& survey, Reach reach) {
  if (survey.scope().need().must_keep) {
    picker.keep_own(Reach::free);
    picker.keep_own(reach);
    picker.stop_where_own_is_lost();
  }
}

Picker pick_by_policy(const Survey& survey, const std::vector<Count>& counts,
                      const Candidates& preferred, Reach reach) {
  Picker picker(survey, counts);
  keep_what_runs(picker, survey, reach);
  picker.keep_own(Reach::free);
  picker.take_preferred(preferred);
  picker.follow_policies(Reach::free);
  if (reach == Reach::borrowed) {
    picker.keep_own(reach);
    picker.follow_policies(reach);
  }
  return picker;
}

ClaimPtr claim_of(const Survey& survey, std::vector<Holding> holdings) {
  const Need& need = survey.scope().need();
  Interval interval = survey.interval();
  if (survey.scope().keeps_running()) {
    interval.start = std::min(interval.start, need.own->interval.start);
  }
  return std::make_shared<Claim>(Claim{need.terms.owner, need.terms.consumer,
                                       need.terms.preemptible, interval, std::move(holdings)});
}

}  // namespace

Picker pack_tightly(const Survey& survey, const std::vector<Count>& counts, Reach reach) {
  Picker picker(survey, counts);
  keep_what_runs(picker, survey, reach);
  picker.pack(reach);
  return picker;
}

ClaimPtr place_claim(const Scope& scope, const std::vector<Count>& counts, Instant start,
                     const Candidates& preferred) {
  if (scope.allowed(start, start).empty()) {
    return nullptr;
  }
  const Survey survey(scope, start, counts, preferred);
  const auto claim_if_done = [&](const Picker& picker) {
    return picker.done() ? claim_of(survey, picker.holdings()) : nullptr;
  };
  if (!scope.needs_picking()) {
    return claim_if_done(pick_by_policy(survey, counts, preferred, Reach::borrowed));
  }
  const ClaimPtr tightest = claim_if_done(pack_tightly(survey, counts));
  if (!tightest) {
    return nullptr;
  }
  ClaimPtr claim = claim_if_done(pick_by_policy(survey, counts, preferred, Reach::free));
  if (!claim) {
    claim = claim_if_done(pack_tightly(survey, counts, Reach::free));
  }
  if (!claim) {
    claim = claim_if_done(pick_by_policy(survey, counts, preferred, Reach::borrowed));
  }
  return claim ? claim : tightest;
}

ClaimPtr repair_claim(const Scope& scope, const std::vector<Count>& counts, Instant start) {
  const Survey survey(scope, start, counts);
  Picker by_policy(survey, counts);
  std::vector<Holding> outside;
  if (scope.keeps_running()) {
    outside = by_policy.keep_own_regardless();
  }
  by_policy.keep_own(Reach::free);
  Picker packed = by_policy;
  by_policy.follow_policies(Reach::free);
  if (!by_policy.done()) {
    packed.pack(Reach::free);
  }
  std::vector<Holding> holdings =
      (packed.picked() > by_policy.picked() ? packed : by_policy).holdings();
  holdings.insert(holdings.end(), outside.begin(), outside.end());
  return claim_of(survey, std::move(holdings));
}

}  // namespace tutti::sites
