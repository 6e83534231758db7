#include <fmt/format.h>

#include "protocol/time_text.hpp"
#include "support/files.hpp"
#include "tests/integration/site/site_test.hpp"

namespace tutti::harness {
namespace {

using SiteBooking = SiteTest;

std::string busy(std::string_view nodes, int from, int until) {
  return fmt::format("[[block]]\nnodes = '{}'\nstart = {}\nend = {}\n", nodes,
                     format_rfc3339(hour(from)), format_rfc3339(hour(until)));
}

Step hold_step(const char* site, Count count, int start) {
  return {.step = StepKind::hold, .site = site, .count = count, .start = hour(start)};
}

Step cancel_step(const char* site, int start) {
  return {.step = StepKind::cancel, .site = site, .start = hour(start)};
}

TEST_F(SiteBooking, KeepsTheLatestHoldAndCancelsTheEarlierUntilTheSitesAgree) {
  const Site& sdsc = grid_.add_site("sdsc", pool_of("c[001-256]") + busy("c[001-256]", 0, 24));
  const Site& ncsa = grid_.add_site(
      "ncsa", pool_of("n[001-256]") + busy("n[001-256]", 0, 18) + busy("n[001-256]", 23, 25));

  const Reservation booked = ada_.book(
      {.nodes = 24,
       .duration = hours{5},
       .earliest_start = hour(15),
       .sites = Choices{{.name = "sdsc", .max = 256}, {.name = "ncsa", .min = 1, .max = 256}},
       .explain = true});

  EXPECT_EQ(hosts_of(booked), "sdsc:c[001-023] ncsa:n001");
  EXPECT_EQ(booked.start, hour(25));
  EXPECT_EQ(booked.end, hour(30));
  EXPECT_THAT(booked.negotiation,
              testing::Optional(ElementsAre(hold_step("sdsc", 23, 24), hold_step("ncsa", 1, 18),
                                            cancel_step("ncsa", 18), hold_step("ncsa", 1, 25),
                                            cancel_step("sdsc", 24), hold_step("sdsc", 23, 25),
                                            Step{.step = StepKind::commit, .start = hour(25)})));
  for (const Site* site : {&sdsc, &ncsa}) {
    EXPECT_THAT(settled_parts_of(*site), ElementsAre(testing::Field(&PartView::start, hour(25))));
  }
}

TEST_F(SiteBooking, ShiftsNodesDownTheListWhenTheWindowIsTooShort) {
  grid_.add_site("a", pool_of("a[01-23]") + busy("a23", 0, 100));
  grid_.add_site("b", pool_of("b[1-8]"));
  Request request = nodes_for(24, hours{5}, Choices{{.name = "a"}, {.name = "b", .min = 1}});
  request.latest_end = hour(24);
  request.explain = true;

  const Reservation booked = ada_.book(request);

  EXPECT_EQ(hosts_of(booked), "a:a[01-22] b:b[1-2]");
  EXPECT_EQ(booked.start, hour(0));
  EXPECT_THAT(
      booked.negotiation,
      testing::Optional(testing::Contains(Step{.step = StepKind::shift, .counts = {{22, 2}}})));
}

TEST_F(SiteBooking, AFailureLeavesNothingHeldAndNamesTheFirstStartThatFits) {
  const Site& a = grid_.add_site("a", pool_of("a[1-4]") + busy("a[1-4]", 0, 6));
  const Site& b = grid_.add_site("b", pool_of("b[1-4]") + busy("b[1-4]", 7, 12));
  Request request = nodes_for(8, hours{2}, Choices{{.name = "a"}, {.name = "b"}});
  request.latest_end = hour(12);

  const Error error = ada_.refusal(request);

  EXPECT_EQ(error.reason, Reason::no_fit);
  EXPECT_EQ(error.earliest_start, hour(12));
  for (const Site* site : {&a, &b}) {
    // Well short of a hold's life, so that lapsing cannot pass for giving up.
    EXPECT_TRUE(eventually([&] { return view_of(*site).holds == 0; }, Millis{15'000}));
    EXPECT_THAT(parts_of(*site), IsEmpty());
  }
  EXPECT_EQ(ada_.refusal(nodes_for(9, hours{1})).reason, Reason::impossible);
}

TEST_F(SiteBooking, TurnsActiveAndFinishesOnTime) {
  const Site& site = grid_.add_site("a", pool_of("a1"));
  const Instant soon = std::chrono::ceil<Duration>(std::chrono::system_clock::now()) + Duration{1};
  const Reservation booked =
      ada_.book({.nodes = 1, .duration = Duration{2}, .earliest_start = soon});

  EXPECT_GE(ada_.await("active", booked).time, booked.start);
  EXPECT_GE(ada_.await("finished", booked).time, booked.end);

  EXPECT_EQ(ada_.get(booked).state, State::finished);
  EXPECT_THAT(parts_of(site), IsEmpty());
  EXPECT_EQ(view_of(site).nodes.at(0).free_slots, 1);
}

TEST_F(SiteBooking, AnExtensionThatOneOfThreeSitesCannotGiveChangesNothing) {
  grid_.add_site("a", pool_of("a1"));
  grid_.add_site("b", pool_of("b1") + busy("b1", 3, 4));
  grid_.add_site("c", pool_of("c1"));
  const Reservation booked = ada_.book(nodes_for(3, hours{2}));
  const auto expect_end_everywhere = [&](Instant end) {
    EXPECT_EQ(ada_.get(booked).end, end);
    for (const char* name : {"a", "b", "c"}) {
      EXPECT_THAT(settled_parts_of(grid_.site(name)),
                  ElementsAre(testing::Field(&PartView::end, end)));
    }
  };

  EXPECT_EQ(ada_.refusal(Change{.id = id_of(booked), .duration = hours{4}}).reason, Reason::no_fit);
  expect_end_everywhere(hour(2));
  EXPECT_EQ(ada_.get(booked).version, booked.version);

  ada_.change({.id = id_of(booked), .duration = hours{3}});
  expect_end_everywhere(hour(3));
}

TEST_F(SiteBooking, TwoUsersTogetherCannotPassMaxNodes) {
  grid_.add_site("a", pool_of("a[1-8]") + "[limits]\nmax_nodes = 5\nallow_users = ['ada', 'bob']");
  User bob(grid_, "bob");
  ada_.book(nodes_for(3, hours{1}));
  Request request = nodes_for(3, hours{1});
  request.latest_end = hour(1);

  const Error error = bob.refusal(request);
  EXPECT_EQ(error.reason, Reason::limit);
  EXPECT_THAT(error.message, HasSubstr("5"));
  EXPECT_EQ(bob.book(nodes_for(3, hours{1})).start, hour(1));

  request.nodes = 2;
  const Reservation rest = bob.book(request);
  EXPECT_EQ(bob.refusal(Change{.id = id_of(rest), .nodes = 3}).reason, Reason::limit);
  EXPECT_EQ(User(grid_, "eve").refusal(nodes_for(1, hours{1}, Choices{exactly("a", 1)})).reason,
            Reason::forbidden);
}

TEST_F(SiteBooking, AReadOnlySiteAnswersDryRunsAndTakesNothing) {
  const Site& site = grid_.add_site("trial", "read_only = true\n" + pool_of("t[1-2]"));
  Request request = nodes_for(2, hours{1}, Choices{exactly("trial", 2)});
  EXPECT_THAT(ada_.refusal(request).message, testing::ContainsRegex("read.only"));
  request.dry_run = true;
  EXPECT_EQ(hosts_of(ada_.book(request)), "trial:t[1-2]");
  EXPECT_THAT(settled_parts_of(site), IsEmpty());
}

TEST_F(SiteBooking, TheSiteLogsAllThatTheBrokerAsked) {
  Site& site = grid_.add_site("a", pool_of("a1"));
  const Reservation booked = ada_.book(nodes_for(1, hours{1}));
  ada_.cancel(booked);
  wait_until("the part has gone", [&] { return parts_of(site).empty(); });
  site.stop();

  const std::string journal = support::read_file(site.state_folder() / "journal.log");
  EXPECT_THAT(journal,
              testing::ContainsRegex(fmt::format(
                  "hold .{0}.* prepare .{0}.* commit .{0}.* remove .{0}", id_of(booked).text)));
  EXPECT_THAT(journal, HasSubstr("ada"));
}

}  // namespace
}  // namespace tutti::harness
