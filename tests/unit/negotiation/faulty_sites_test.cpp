#include <gmock/gmock.h>

#include <limits>
#include <type_traits>

#include "protocol/limits.hpp"
#include "tests/unit/negotiation/fake_grid.hpp"

namespace tutti::brokers {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using toys::uniform_site;

/// Two nodes from three sites of two nodes.
FakeGrid three_sites(Prefer prefer, Count min_at_a = 0) {
  FakeGrid grid(five_hours({uniform_site("a", 2), uniform_site("b", 2), uniform_site("c", 2)}, 2,
                           {{{.name = "a", .min = min_at_a}, {.name = "b"}, {.name = "c"}}}));
  grid.search.prefer = prefer;
  return grid;
}

bool stay_silent(Answer& /*answer*/) { return false; }

template <class Body>
bool withhold(Answer& answer) {
  return !std::holds_alternative<Body>(answer);
}

TEST(SilentSites, AreWaitedForTogetherAndPassedOver) {
  for (const Prefer prefer : {Prefer::sites, Prefer::start}) {
    FakeGrid grid = three_sites(prefer);
    grid.sites["a"].intercept = grid.sites["b"].intercept = stay_silent;
    const Outcome& outcome = grid.run();
    EXPECT_THAT(grid.verdict().counts, ElementsAre(0, 0, 2));
    EXPECT_EQ(grid.waited, limits::default_site_wait);
    EXPECT_THAT(outcome.silent_sites, ElementsAre("a", "b"));
    EXPECT_THAT(
        outcome.warnings,
        ElementsAre("Site 'a' was passed over. It did not answer within 5 s.", HasSubstr("'b'")));
  }
}

TEST(SilentSites, HaveTheHoldThatTheyMayHaveGrantedCancelled) {
  FakeGrid grid = three_sites(Prefer::sites);
  grid.sites["a"].intercept = withhold<wire::Hold>;
  grid.run();
  EXPECT_THAT(grid.verdict().counts, ElementsAre(0, 2, 0));
  EXPECT_FALSE(grid.sites["a"].hold);
}

TEST(SilentSites, FailARequestThatNeedsThem) {
  FakeGrid by_min = three_sites(Prefer::sites, 1);
  by_min.search.candidates[0].max = 1;
  by_min.sites["a"].intercept = withhold<wire::Hold>;
  by_min.run();
  EXPECT_EQ(by_min.error().reason, Reason::site_unavailable);
  EXPECT_THAT(by_min.error().message,
              HasSubstr("Site 'a' is needed. It did not answer within 5 s."));
  EXPECT_THAT(by_min.story(), ElementsAre("hold b 1 at 0h", "cancel b at 0h"));

  FakeGrid by_size(five_hours({uniform_site("a", 2), uniform_site("b", 2)}, 3, std::nullopt));
  by_size.sites["b"].intercept = stay_silent;
  by_size.run();
  EXPECT_EQ(by_size.error().reason, Reason::site_unavailable);
}

TEST(SilentSites, AreNotGivenUpBeforeTheirTime) {
  Negotiation negotiation(three_sites(Prefer::sites).search);
  negotiation.start({});
  const Monotonic deadline = negotiation.next_deadline().value();
  EXPECT_FALSE(negotiation.on_time({.monotonic = deadline - Millis{1}}).outcome);
  EXPECT_TRUE(negotiation.on_time({.monotonic = deadline}).outcome);
}

TEST(LostSites, AreReplacedWithoutWaiting) {
  for (const int round_trip : {1, 2}) {
    FakeGrid grid = three_sites(Prefer::sites);
    grid.losses[round_trip] = "a";
    EXPECT_THAT(grid.run().warnings, ElementsAre(HasSubstr("offline")));
    EXPECT_THAT(grid.verdict().counts, ElementsAre(0, 2, 0));
    EXPECT_EQ(grid.waited, Millis{0});
  }
}

TEST(LostSites, OvertakeTheLastHoldOnlyIfTheyHadAPartInIt) {
  FakeGrid with_part = three_sites(Prefer::start);
  with_part.losses[2] = "a";
  EXPECT_TRUE(std::holds_alternative<Overtaken>(with_part.run().result));

  FakeGrid without = three_sites(Prefer::start);
  without.losses[2] = "b";
  without.run();
  EXPECT_THAT(without.verdict().counts, ElementsAre(2, 0, 0));
}

TEST(LostSites, FailARequestThatNeedsThem) {
  FakeGrid grid = three_sites(Prefer::sites, 1);
  grid.search.candidates[0].max = 1;
  grid.losses[2] = "a";
  grid.run();
  EXPECT_EQ(grid.error().reason, Reason::site_unavailable);
}

/// Site a spoils its answers of one kind, and the request must go to site b.
template <class Body>
void expect_passed_over(void (*spoil)(Body&), bool dry_run = false) {
  FakeGrid grid = three_sites(std::is_same_v<Body, wire::Offer> ? Prefer::start : Prefer::sites);
  grid.search.demand.dry_run = dry_run;
  grid.sites["a"].intercept = [&](Answer& answer) {
    if (auto* body = std::get_if<Body>(&answer)) {
      spoil(*body);
    }
    return true;
  };
  EXPECT_THAT(grid.run().silent_sites, ElementsAre("a"));
  EXPECT_THAT(grid.verdict().counts, ElementsAre(0, 2, 0));
  EXPECT_EQ(grid.waited, Millis{0});
}

TEST(MalformedAnswers, OfCapacity) {
  using wire::Capacity;
  expect_passed_over<Capacity>([](Capacity& body) { body.counts.clear(); });
  expect_passed_over<Capacity>([](Capacity& body) { body.unlimited.push_back(1); });
  expect_passed_over<Capacity>([](Capacity& body) { body.counts[0] = -1; });
  expect_passed_over<Capacity>([](Capacity& body) { body.total = -1; });
  expect_passed_over<Capacity>([](Capacity& body) { body.latest_end = Instant::min(); });
  expect_passed_over<Capacity>([](Capacity& body) { body.obstacle = {.reason = Reason::gone}; });
}

TEST(MalformedAnswers, OfHolds) {
  using wire::Hold;
  expect_passed_over<Hold>([](Hold& body) { body.start = hour(-1); });
  expect_passed_over<Hold>([](Hold& body) { body.start = hour(44); });
  expect_passed_over<Hold>([](Hold& body) { body.placements.clear(); }, true);
}

TEST(MalformedAnswers, OfOffers) {
  using wire::Offer;
  expect_passed_over<Offer>([](Offer& body) { body.steps.clear(); });
  expect_passed_over<Offer>([](Offer& body) { body.steps[0].start = hour(1); });
  expect_passed_over<Offer>([](Offer& body) { body.steps.push_back(body.steps[0]); });
  expect_passed_over<Offer>([](Offer& body) { body.steps.push_back({.start = hour(44)}); });
  expect_passed_over<Offer>([](Offer& body) { body.through = Instant::max(); });
  expect_passed_over<Offer>([](Offer& body) { body.through = hour(-1); });
  expect_passed_over<Offer>([](Offer& body) { body.steps[0].total = -1; });
  expect_passed_over<Offer>([](Offer& body) { body.steps[0].counts = {1, 1}; });
}

TEST(MalformedAnswers, OfAnotherKind) {
  FakeGrid grid = three_sites(Prefer::sites, 1);
  grid.sites["a"].intercept = [](Answer& answer) {
    answer = wire::Hold{.question = std::get<wire::Capacity>(answer).question};
    return true;
  };
  grid.run();
  EXPECT_EQ(grid.error().reason, Reason::site_unavailable);
}

TEST(MalformedAnswers, AnOfferThatNeverEndsIsCutOff) {
  FakeGrid grid = three_sites(Prefer::start);
  grid.sites["b"].calendar = grid.sites["c"].calendar = uniform_site("", 2, {{hour(0), hour(1)}});
  grid.sites["a"].intercept = [](Answer& answer) {
    if (auto* offer = std::get_if<wire::Offer>(&answer)) {
      offer->through = offer->steps[0].start;
      offer->steps = {{.start = offer->through}};
    }
    return true;
  };
  EXPECT_THAT(grid.run().warnings, ElementsAre(HasSubstr("did not finish its offer")));
  EXPECT_THAT(grid.verdict().counts, ElementsAre(0, 2, 0));
}

TEST(MalformedAnswers, HugeCountsDoNotOverflow) {
  FakeGrid grid = three_sites(Prefer::start);
  for (auto& [name, site] : grid.sites) {
    site.intercept = [](Answer& answer) {
      if (auto* offer = std::get_if<wire::Offer>(&answer)) {
        offer->steps[0].total = std::numeric_limits<Count>::max();
      }
      return true;
    };
  }
  grid.run();
  EXPECT_THAT(grid.verdict().counts, ElementsAre(2, 0, 0));
}

TEST(MalformedAnswers, ASiteCannotAnswerForAnother) {
  FakeGrid grid(five_hours({uniform_site("a", 1)}, 1, {{{.name = "a"}}}));
  Negotiation negotiation(grid.search);
  const Answer hold = grid.sites["a"].answer(negotiation.start({}).messages.at(0).message).value();
  EXPECT_FALSE(negotiation.on_answer({.site = "b", .answer = hold}, {}).outcome);
  EXPECT_FALSE(negotiation.on_site_lost({"b"}, {}).outcome);
  EXPECT_TRUE(negotiation.on_answer({.site = "a", .answer = hold}, {}).outcome);
  EXPECT_FALSE(negotiation.on_site_lost({"a"}, {}).outcome);
}

}  // namespace
}  // namespace tutti::brokers
