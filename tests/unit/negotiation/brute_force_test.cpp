#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <optional>

#include "tests/fixtures/scaled.hpp"
#include "tests/unit/negotiation/fake_grid.hpp"

namespace tutti::brokers {
namespace {

/// The coordinator's prepare is the eighth.
constexpr int max_searching_round_trips = 7;

TEST(NegotiationProperty, AgreesWithBruteForce) {
  std::map<std::optional<Reason>, int> refusals;
  int most_round_trips = 0;
  for (std::uint64_t seed = 1; seed <= fixtures::scaled(5000U); ++seed) {
    const toys::Case toy = toys::random_case(seed);
    FakeGrid grid(toy);
    grid.run();
    const toys::Verdict verdict = grid.verdict();
    ASSERT_EQ(verdict, toys::brute_force(toy)) << "seed " << seed;
    ++refusals[verdict.refusal];
    if (!verdict.refusal) {
      most_round_trips = std::max(most_round_trips, grid.round_trips);
    }
  }
  EXPECT_EQ(most_round_trips, max_searching_round_trips);
  // The cases are worth something only if they reach every kind of answer.
  EXPECT_GT(refusals[std::nullopt], fixtures::scaled(1500));
  for (const Reason reason : {Reason::no_fit, Reason::limit, Reason::impossible}) {
    EXPECT_GT(refusals[reason], fixtures::scaled(100));
  }
}

}  // namespace
}  // namespace tutti::brokers
