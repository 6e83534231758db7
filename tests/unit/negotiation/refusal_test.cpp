#include <gmock/gmock.h>

#include "tests/unit/negotiation/fake_grid.hpp"

namespace tutti::brokers {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using toys::uniform_site;
using toys::Verdict;

/// Two sites of four nodes, and a request that lists both.
FakeGrid two_sites(Count nodes, Count min_at_a = 0) {
  return FakeGrid(five_hours({uniform_site("a", 4), uniform_site("b", 4)}, nodes,
                             {{{.name = "a", .min = min_at_a}, {.name = "b"}}}));
}

TEST(NegotiatedRefusal, NoFitGivesTheFirstStartThatWouldWork) {
  FakeGrid grid(five_hours({uniform_site("a", 2, {{hour(0), hour(30)}}), uniform_site("b", 2)}, 3,
                           {{{.name = "a"}, {.name = "b"}}}, 12));
  grid.run();
  EXPECT_EQ(grid.verdict(), (Verdict{.refusal = Reason::no_fit, .start = hour(30)}));
  EXPECT_EQ(grid.error().message,
            "There is no room for 3 nodes for 5h at any start from 2027-01-04T00:00:00Z to "
            "2027-01-04T07:00:00Z. The first start that would work is 2027-01-05T06:00:00Z.");
  EXPECT_THAT(grid.story(),
              ElementsAre("refused a 2", "hold b 1 at 0h", "cancel b at 0h", "offer a", "offer b"));
}

TEST(NegotiatedRefusal, AnActiveReservationIsOfferedNoOtherStart) {
  FakeGrid grid(five_hours({uniform_site("a", 2, {{hour(4), hour(9)}})}, 2, std::nullopt, 5));
  grid.search.demand.began = hour(0);
  grid.run();
  EXPECT_EQ(grid.verdict(), (Verdict{.refusal = Reason::no_fit}));
  EXPECT_THAT(grid.error().message, HasSubstr("2 nodes from now until 2027-01-04T05:00:00Z"));
}

TEST(NegotiatedRefusal, ImpossibleSaysHowManyThereAre) {
  FakeGrid all = two_sites(9);
  all.run();
  EXPECT_EQ(all.error().reason, Reason::impossible);
  EXPECT_THAT(all.error().message, HasSubstr("for 9 nodes, but its sites could give only 8"));

  FakeGrid one = two_sites(6, 5);
  one.run();
  EXPECT_EQ(one.error().reason, Reason::impossible);
  EXPECT_THAT(one.error().message,
              HasSubstr("Site 'a' must give at least 5 nodes, but could give only 4 nodes"));
}

TEST(NegotiatedRefusal, ALimitIsBlamedOnlyIfTheNodesAreThere) {
  for (const Count nodes : {8, 9}) {
    FakeGrid grid = two_sites(nodes);
    grid.sites["b"].calendar.max_nodes = 3;
    grid.run();
    EXPECT_EQ(grid.error().reason, nodes == 8 ? Reason::limit : Reason::impossible);
    EXPECT_EQ(grid.error().message == "At site 'b': Site b has max_nodes 3.", nodes == 8);
  }
}

TEST(NegotiatedRefusal, AQuotaThatIsUsedUpIsALimit) {
  const toys::Site site{.name = "a",
                        .nodes = {{.booked = {{toys::origin, toys::origin + Duration{9}}}}, {}},
                        .max_nodes = 1};
  toys::Case toy = five_hours({site}, 1, std::nullopt);
  toy.request.duration = Duration{3};
  toy.request.latest_end = toys::origin + Duration{5};
  FakeGrid grid(toy);
  grid.run();
  EXPECT_EQ(grid.verdict(),
            (Verdict{.refusal = Reason::limit, .start = toys::origin + Duration{9}}));
  EXPECT_THAT(grid.error().message,
              HasSubstr("but for a limit. At site 'a': Site a has max_nodes 1."));
}

TEST(NegotiatedRefusal, TheHorizonIsALimit) {
  FakeGrid grid = two_sites(5);
  grid.sites["a"].calendar.horizon = hour(4);
  grid.run();
  EXPECT_EQ(grid.error().reason, Reason::limit);
  EXPECT_THAT(grid.error().message, HasSubstr("horizon of site 'a' is 2027-01-04T04:00:00Z"));
}

const Error policy_conflict{
    .reason = Reason::invalid, .message = "The policy forbids it.", .field = "tasks_per_slot"};

TEST(NegotiatedRefusal, ASiteThatIsRuledOutIsPassedOverWithAWarning) {
  for (const Prefer prefer : {Prefer::sites, Prefer::start}) {
    FakeGrid grid = two_sites(2);
    grid.search.prefer = prefer;
    grid.sites["a"].obstacle = policy_conflict;
    EXPECT_THAT(grid.run().warnings,
                ElementsAre("Site 'a' was passed over. The policy forbids it."));
    EXPECT_THAT(grid.verdict().counts, ElementsAre(0, 2));
  }
}

TEST(NegotiatedRefusal, AnObstacleIsTheAnswerIfItsSiteIsNeededOrNoOtherIsLeft) {
  FakeGrid needed = two_sites(2, 2);
  needed.sites["a"].obstacle = policy_conflict;
  needed.run();
  Error expected = policy_conflict;
  expected.message = "At site 'a': The policy forbids it.";
  EXPECT_EQ(needed.error(), expected);

  FakeGrid both = two_sites(2);
  both.sites["a"].obstacle = both.sites["b"].obstacle = policy_conflict;
  both.run();
  expected.message += " At site 'b': The policy forbids it.";
  EXPECT_EQ(both.error(), expected);
}

TEST(NegotiatedRefusal, AForbiddenSiteIsBlamedIfItWouldHaveSufficed) {
  FakeGrid grid = two_sites(6);
  grid.sites["b"].obstacle = {.reason = Reason::forbidden, .message = "Not\x1b[2J you."};
  grid.run();
  EXPECT_EQ(grid.error().reason, Reason::forbidden);
  EXPECT_THAT(grid.error().message, testing::Not(HasSubstr("\x1b")));
}

/// Marks each hold and offer as shaped by a hold of its own: the first by number 1, and so on.
void number_the_answers(FakeSite& site) {
  site.intercept = [number = std::int64_t{0}](Answer& answer) mutable {
    std::visit(
        [&](auto& body) {
          if constexpr (requires { body.shaped_by; }) {
            body.shaped_by = {{.number = ++number}};
          }
        },
        answer);
    return true;
  };
}

TEST(NegotiatedContention, AnAgreementRestsOnEveryRound) {
  FakeGrid grid = two_sites(8);
  grid.sites["b"].calendar = uniform_site("b", 4, {{hour(0), hour(3)}});
  number_the_answers(grid.sites["a"]);
  EXPECT_THAT(grid.run().shaped_by, ElementsAre(QuestionId{.number = 1}, QuestionId{.number = 2}));
}

TEST(NegotiatedContention, ARefusalRestsOnlyOnTheOffersForTheWindow) {
  FakeGrid grid(five_hours({uniform_site("a", 1, {{hour(0), hour(50)}})}, 1, {{{.name = "a"}}}));
  number_the_answers(grid.sites["a"]);
  EXPECT_THAT(grid.run().shaped_by, ElementsAre(QuestionId{.number = 2}));
  EXPECT_EQ(grid.verdict().start, hour(50));
}

TEST(NegotiatedContention, IsOvertakenWhenAnOfferIsNotKept) {
  FakeGrid grid = two_sites(8);
  grid.search.prefer = Prefer::start;
  FakeSite& site = grid.sites["a"];
  site.intercept = [&](Answer& answer) {
    if (std::holds_alternative<wire::Offer>(answer)) {
      site.calendar.nodes[0].blocked = {{hour(0), hour(1)}};
    }
    return true;
  };
  EXPECT_TRUE(std::holds_alternative<Overtaken>(grid.run().result));
}

}  // namespace
}  // namespace tutti::brokers
