#include <gmock/gmock.h>

#include "tests/unit/negotiation/fake_grid.hpp"

namespace tutti::brokers {
namespace {

using testing::ElementsAre;
using toys::uniform_site;
using toys::Verdict;

/// 24 nodes for five hours from 15:00.
toys::Case sdsc_and_ncsa(int sdsc_busy_until, int latest_end) {
  toys::Case toy = five_hours(
      {uniform_site("sdsc", 256, {{hour(0), hour(sdsc_busy_until)}}),
       uniform_site("ncsa", 256, {{hour(0), hour(18)}, {hour(23), hour(25)}})},
      24, {{{.name = "sdsc", .max = 256}, {.name = "ncsa", .min = 1, .max = 256}}}, latest_end);
  toy.request.earliest_start = hour(15);
  return toy;
}

TEST(NegotiatedBooking, KeepsTheLatestHoldAndCancelsTheEarlier) {
  FakeGrid grid(sdsc_and_ncsa(24, 36));
  grid.run();
  EXPECT_THAT(grid.story(),
              ElementsAre("hold sdsc 23 at 24h", "hold ncsa 1 at 18h", "cancel ncsa at 18h",
                          "hold ncsa 1 at 25h", "cancel sdsc at 24h", "hold sdsc 23 at 25h"));
  EXPECT_EQ(grid.verdict(), (Verdict{.start = hour(25), .counts = {23, 1}}));
}

TEST(NegotiatedBooking, ShiftsWhenTheFirstDistributionDoesNotFit) {
  toys::Case toy = sdsc_and_ncsa(48, 36);
  std::fill_n(toy.sites[0].nodes.begin(), 22, toys::Node{});
  FakeGrid grid(toy);
  grid.run();
  EXPECT_THAT(grid.story(), ElementsAre("refused sdsc 23", "hold ncsa 1 at 18h",
                                        "cancel ncsa at 18h", "offer sdsc", "offer ncsa",
                                        "shift 22+2", "hold sdsc 22 at 18h", "hold ncsa 2 at 18h"));
}

TEST(NegotiatedBooking, PreferStartGoesStraightToOffers) {
  toys::Case toy = sdsc_and_ncsa(24, 36);
  toy.request.prefer = Prefer::start;
  FakeGrid grid(toy);
  grid.run();
  EXPECT_THAT(grid.story(),
              ElementsAre("offer sdsc", "offer ncsa", "shift 0+24", "hold ncsa 24 at 18h"));
  EXPECT_EQ(grid.round_trips, 2);
}

TEST(NegotiatedBooking, AsksForOffersAfterThreeRounds) {
  FakeGrid grid(five_hours({uniform_site("a", 1, {{hour(5), hour(10)}, {hour(15), hour(20)}}),
                            uniform_site("b", 1, {{hour(0), hour(5)}, {hour(10), hour(15)}})},
                           2, {{{.name = "a", .min = 1}, {.name = "b", .min = 1}}}));
  grid.run();
  EXPECT_THAT(grid.story(),
              ElementsAre("hold a 1 at 0h", "hold b 1 at 5h", "cancel a at 0h", "hold a 1 at 10h",
                          "cancel b at 5h", "hold b 1 at 15h", "cancel a at 10h", "cancel b at 15h",
                          "offer a", "offer b", "shift 1+1", "hold a 1 at 20h", "hold b 1 at 20h"));
}

TEST(NegotiatedBooking, ExactCountsTakeOneRoundTrip) {
  FakeGrid grid(five_hours({uniform_site("a", 4), uniform_site("b", 4), uniform_site("c", 4)}, 5,
                           {{{.name = "a", .min = 2}, {.name = "b", .min = 3}, {.name = "c"}}}));
  grid.sites["c"].intercept = [](Answer&) { return false; };
  grid.run();
  EXPECT_EQ(grid.verdict(), (Verdict{.start = hour(0), .counts = {2, 3, 0}}));
  EXPECT_EQ(grid.round_trips, 1);
  EXPECT_EQ(grid.waited, Millis{0});
}

TEST(NegotiatedBooking, CutsMaxToWhatASiteHas) {
  FakeGrid grid(five_hours({uniform_site("a", 4), uniform_site("b", 4)}, 6,
                           {{{.name = "a", .max = 6}, {.name = "b"}}}));
  grid.run();
  EXPECT_THAT(grid.story(), ElementsAre("hold a 4 at 0h", "hold b 2 at 0h"));
}

TEST(NegotiatedBooking, PassesOverTheMiddleSite) {
  FakeGrid grid(five_hours(
      {uniform_site("a", 2), uniform_site("b", 2, {{hour(0), hour(48)}}), uniform_site("c", 2)}, 4,
      {{{.name = "a"}, {.name = "b"}, {.name = "c"}}}));
  grid.run();
  EXPECT_EQ(grid.verdict(), (Verdict{.start = hour(0), .counts = {2, 0, 2}}));
}

TEST(NegotiatedBooking, NeedsTheSameNodesThroughout) {
  const toys::Site site{
      .name = "a", .nodes = {{.blocked = {{hour(3), hour(9)}}}, {.blocked = {{hour(0), hour(3)}}}}};
  FakeGrid grid(five_hours({site}, 1, std::nullopt));
  grid.run();
  EXPECT_EQ(grid.verdict().start, hour(3));
}

TEST(NegotiatedBooking, FitsExactlyBetweenTwoOthers) {
  FakeGrid grid(five_hours({uniform_site("a", 1, {{hour(0), hour(5)}, {hour(10), hour(48)}})}, 1,
                           std::nullopt));
  grid.run();
  EXPECT_EQ(grid.verdict().start, hour(5));
}

TEST(NegotiatedBooking, WithoutAListTakesTheFewestSites) {
  FakeGrid grid(five_hours(
      {uniform_site("a", 1), uniform_site("b", 2), uniform_site("c", 3), uniform_site("d", 4)}, 6,
      std::nullopt));
  grid.run();
  EXPECT_THAT(grid.verdict().counts, ElementsAre(0, 2, 0, 4));
}

TEST(NegotiatedBooking, SingleSiteTakesTheFirstOrTheEarliest) {
  toys::Case toy = five_hours(
      {uniform_site("a", 1), uniform_site("b", 2, {{hour(0), hour(9)}}), uniform_site("c", 2)}, 2,
      {{{.name = "a", .min = 1}, {.name = "b"}, {.name = "c"}}});
  toy.request.single_site = true;
  FakeGrid first(toy);
  first.run();
  EXPECT_EQ(first.verdict(), (Verdict{.start = hour(9), .counts = {0, 2, 0}}));

  toy.request.prefer = Prefer::start;
  FakeGrid earliest(toy);
  earliest.run();
  EXPECT_EQ(earliest.verdict(), (Verdict{.start = hour(0), .counts = {0, 0, 2}}));
}

TEST(NegotiatedBooking, ASiteThatStandsTwiceGetsOneHoldUnderOneLimit) {
  const toys::Site twice{
      .name = "a", .nodes = {{}, {}, {.pool = "gpu"}, {.pool = "gpu"}}, .max_nodes = 3};
  FakeGrid grid(five_hours({twice, uniform_site("b", 1), uniform_site("c", 1)}, 5,
                           {{{.name = "a", .pool = "gpu"},
                             {.name = "b"},
                             {.name = "a", .pool = "main"},
                             {.name = "c"}}}));
  grid.run();
  EXPECT_THAT(grid.verdict().counts, ElementsAre(2, 1, 1, 1));
  EXPECT_THAT(grid.story(), ElementsAre("hold a 3 at 0h", "hold b 1 at 0h", "hold c 1 at 0h"));
}

TEST(NegotiatedBooking, ADryRunTellsTheSameStoryAndBringsPlacements) {
  toys::Case toy = sdsc_and_ncsa(24, 36);
  FakeGrid real(toy);
  real.run();
  toy.request.dry_run = true;
  FakeGrid dry(toy);
  EXPECT_EQ(std::get<Agreement>(dry.run().result).holds.at(1).placements.size(), 1U);
  EXPECT_EQ(dry.story(), real.story());
}

std::vector<Count> counts_after_change(Count total, Prefer prefer, int b_busy_until = 0) {
  FakeGrid grid(
      five_hours({uniform_site("a", 4), uniform_site("b", 4, {{hour(0), hour(b_busy_until)}})},
                 total, {{{.name = "a"}, {.name = "b"}}}));
  grid.search.prefer = prefer;
  grid.search.present_counts = {1, 2};
  grid.run();
  return grid.verdict().counts;
}

TEST(NegotiatedChange, StaysAtItsSitesIfItCan) {
  for (const Prefer prefer : {Prefer::sites, Prefer::start}) {
    EXPECT_THAT(counts_after_change(3, prefer), ElementsAre(1, 2));
    EXPECT_THAT(counts_after_change(4, prefer), ElementsAre(2, 2));
    EXPECT_THAT(counts_after_change(2, prefer), ElementsAre(1, 1));
    EXPECT_THAT(counts_after_change(3, prefer, 48), ElementsAre(3, 0));
  }
}

TEST(NegotiatedChange, WaitsForItsSitesUnlessItPrefersTheStart) {
  EXPECT_THAT(counts_after_change(3, Prefer::sites, 9), ElementsAre(1, 2));
  EXPECT_THAT(counts_after_change(3, Prefer::start, 9), ElementsAre(3, 0));
}

}  // namespace
}  // namespace tutti::brokers
