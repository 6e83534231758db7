#include "tests/integration/site/site_test.hpp"

namespace tutti::harness {
namespace {

using SiteTasks = SiteTest;
using testing::Pair;

Request tasks_for(Count tasks, Count slots_each = 1) {
  return {.tasks = tasks,
          .duration = hours{4},
          .earliest_start = hour(0),
          .slots_per_task = slots_each};
}

TEST_F(SiteTasks, SpreadAcrossSitesEachByItsOwnPolicy) {
  grid_.add_site("a", pool_of("a[1-2]") + "slots = 8\npolicy = 'balanced'");
  grid_.add_site("b", pool_of("b[1-2]") + "slots = 8");
  Request request = tasks_for(7, 3);
  request.sites = Choices{{.name = "a"}, {.name = "b"}};

  const Reservation booked = ada_.book(request);

  ASSERT_EQ(booked.parts.size(), 2U);
  EXPECT_THAT(booked.parts[0].slots, ElementsAre(Pair("a1", 6), Pair("a2", 6)));
  EXPECT_THAT(booked.parts[1].slots, ElementsAre(Pair("b1", 6), Pair("b2", 3)));
  EXPECT_EQ(ada_.book(nodes_for(1, hours{1})).start, hour(4));

  administer(grid_.site("a"), {"down", "a[1-2]"});
  EXPECT_THAT(ada_.await("degraded", booked).reservation.parts[0].tasks,
              testing::Optional(IsEmpty()));
}

TEST_F(SiteTasks, AnExclusivePoolGivesEachConsumerAWholeHost) {
  grid_.add_site("a", pool_of("a[1-2]") + "slots = 8\npolicy = 'exclusive'");
  EXPECT_THAT(ada_.book(tasks_for(5)).parts.at(0).slots, ElementsAre(Pair("a1", 8)));
  EXPECT_THAT(User(grid_, "bob").book(tasks_for(1, 4)).parts.at(0).slots,
              ElementsAre(Pair("a2", 8)));
  EXPECT_EQ(User(grid_, "cat").book(tasks_for(1)).start, hour(4));

  Request packed = tasks_for(2);
  packed.tasks_per_slot = 2;
  const Error error = ada_.refusal(packed);
  EXPECT_EQ(error.field, "tasks_per_slot");
  EXPECT_THAT(error.message, HasSubstr("exclusive"));
}

TEST_F(SiteTasks, AReclaimAtOneSiteCutsTheBorrowerAtAll) {
  const Site& a = grid_.add_site("a", pool_of("a1") + "slots = 4\ngap = '10m'");
  const Site& b = grid_.add_site("b", pool_of("b1") + "slots = 4");
  Request borrowing = tasks_for(8);
  borrowing.preemptible = true;
  const Reservation borrower = ada_.book(borrowing);
  User bob(grid_, "bob");
  Request reclaiming{.tasks = 1,
                     .duration = hours{1},
                     .start = Start{hour(2)},
                     .sites = Choices{exactly("a", 1)},
                     .dry_run = true};

  bob.book(reclaiming);
  EXPECT_EQ(ada_.get(borrower).end, hour(4));

  reclaiming.dry_run = false;
  bob.book(reclaiming);
  const Instant cut = hour(2) - std::chrono::minutes{10};
  EXPECT_EQ(ada_.await("changed", borrower).reservation.end, cut);
  EXPECT_TRUE(
      eventually([&] { return parts_of(a).at(0).end == cut && parts_of(b).at(0).end == cut; }));

  reclaiming.start = Start{hour(0)};
  bob.book(reclaiming);
  ada_.await("preempted", borrower);
  EXPECT_TRUE(eventually([&] { return parts_of(b).empty(); }));
}

TEST_F(SiteTasks, SlotsThatAReloadAddsWaitForTheExclusivePartOnTheirNode) {
  const Site& site =
      grid_.add_site("a", pool_of("a1") + "slots = 4\npolicy = 'exclusive-consumer'");
  ada_.book(tasks_for(4));
  site.rewrite_config(pool_of("a1") + "slots = 8\npolicy = 'exclusive-consumer'");
  administer(site, {"reload"});

  EXPECT_EQ(ada_.book(tasks_for(1)).start, hour(4));
  EXPECT_EQ(ada_.book(tasks_for(7)).start, hour(4));
}

}  // namespace
}  // namespace tutti::harness
