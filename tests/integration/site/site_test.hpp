#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <string>
#include <vector>

#include "tests/integration/harness/user.hpp"

namespace tutti::harness {

using std::chrono::hours;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Choices = std::vector<SiteChoice>;

/// A broker, a user, and whatever sites the test adds.
class SiteTest : public testing::Test {
 protected:
  Grid grid_;
  User ada_{grid_, "ada"};
};

/// Exactly so many at this site.
inline SiteChoice exactly(std::string site, Count count) {
  return {.name = std::move(site), .min = count, .max = count};
}

/// A request for whole nodes, as early as they can be had from `hour(0)`.
inline Request nodes_for(Count nodes, Duration duration, std::optional<Choices> sites = {}) {
  return {
      .nodes = nodes, .duration = duration, .earliest_start = hour(0), .sites = std::move(sites)};
}

/// Runs one of the administrator's commands, which must succeed, and gives its output.
inline std::string administer(const Site& site, const Words& words) {
  const support::Outcome outcome = site.admin(words);
  EXPECT_TRUE(outcome.ok()) << outcome.describe();
  return outcome.output;
}

}  // namespace tutti::harness
