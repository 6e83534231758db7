#include "tests/unit/sites/rig.hpp"

#include <limits>
#include <random>
#include <set>

#include "protocol/hostlist.hpp"
#include "tests/fixtures/scaled.hpp"

namespace tutti::sites {
namespace {

SiteConfig wary_site() {
  SiteConfig config = site_of(4);
  config.limits = {.max_duration = hours{8}, .max_nodes = 2, .allow_users = {{"ada"}}};
  config.horizon = std::chrono::days{10};
  return config;
}

wire::SetPart unvoted(const Want& want, const std::string& hosts = "n1") {
  return {.reservation = want.reservation(),
          .version = 1,
          .spec = want.spec(want.from),
          .plan = {.placements = {{.groups = {{hosts, 1}}}}}};
}

TEST(Distrust, AnOrderWithoutAVoteStaysWithinTheLimits) {
  Rig rig(wary_site());
  rig.order(unvoted({.request = 1, .count = 4}, "n[1-4]"));
  EXPECT_EQ(rig.nodes_of(1), "n[1-2]");
  rig.order(unvoted({.request = 2}, "n3"));
  EXPECT_EQ(rig.nodes_of(2), "");
}

TEST(Distrust, APartThatTheFileForbidsGetsNoNodesEvenByHealing) {
  Rig rig(wary_site());
  rig.order(unvoted({.request = 1, .terms = {.owner = "eve"}}));
  rig.order(unvoted({.request = 2, .duration = hours{9}}));
  rig.order(unvoted({.request = 3, .from = hour(240)}));
  rig.restart();
  rig.mark("n1", NodeState::up);
  EXPECT_THAT(rig.part(1).plan.problems.at(0).reason, HasSubstr("'eve'"));
  EXPECT_THAT(rig.part(2).plan.problems.at(0).reason, HasSubstr("8h"));
  for (const int request : {1, 2, 3}) {
    EXPECT_EQ(rig.nodes_of(request), "");
  }
  rig.admin(Reload{site_of(4)});
  EXPECT_EQ(rig.nodes_of(1), "n1");
}

TEST(Distrust, AUserWhoIsNotAllowedGetsNoHold) {
  Rig rig(wary_site());
  const Want eves{.terms = {.owner = "eve"}};
  EXPECT_FALSE(rig.hold(eves).start);
  EXPECT_EQ(rig.capacity(eves).obstacle.value().reason, Reason::forbidden);
}

TEST(Distrust, AnOrderCannotLengthenAPartOverAnother) {
  Rig rig(site_of(1));
  rig.book({.request = 1});
  rig.book({.request = 2});
  wire::SetPart longer = rig.amendment(1);
  longer.spec->interval.end = hour(3);
  rig.order(longer);
  EXPECT_EQ(rig.nodes_of(1), "");
  EXPECT_EQ(rig.nodes_of(2), "n1");
}

TEST(Distrust, ACommitCannotHandThePartToAnotherUser) {
  Rig rig(wary_site());
  const wire::Vote vote = rig.prepare({});
  wire::SetPart order = unvoted({.terms = {.owner = "eve"}});
  order.transaction = vote.transaction;
  rig.order(order);
  EXPECT_EQ(rig.nodes_of(1), "");
  EXPECT_EQ(rig.would_start({.count = 2}), hour(1));
}

TEST(Distrust, AFalseBeginningCannotCoverTimeThatWasNeverChecked) {
  Rig rig(site_of(1));
  rig.book({.request = 1});
  rig.book({.request = 2});
  EXPECT_FALSE(rig.hold({.request = 3, .from = hour(3), .changes = 1, .began = hour(1)}).start);
  EXPECT_FALSE(rig.hold({.request = 4, .from = hour(3), .began = hour(1)}).start);
}

TEST(Distrust, AnExtensionCountsFromThePartsTrueStart) {
  SiteConfig config = site_of(4);
  config.limits.max_duration = hours{2};
  Rig rig(config);
  rig.book({.from = hour(0), .duration = hours{2}});
  rig.pass_to(hour(1));
  EXPECT_FALSE(
      rig.hold({.request = 2, .duration = hours{2}, .changes = 1, .began = hour(0)}).start);
  EXPECT_FALSE(
      rig.hold({.request = 3, .duration = hours{2}, .changes = 1, .began = hour(1)}).start);
}

/// Mostly plausible messages, with now and then a value from the edge of its range.
class Mischief {
 public:
  explicit Mischief(unsigned seed) : random_(seed) {}

  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }

  std::int64_t number(std::int64_t plausible) {
    constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
    const std::vector<std::int64_t> edges{0, -1, most, -most - 1, 2'000'000'000, 250'000'000'000};
    return below(25) == 0 ? edges[static_cast<std::size_t>(below(6))] : plausible;
  }

  Instant instant(Instant plausible) {
    return Instant{Duration{number(plausible.time_since_epoch().count())}};
  }

  Want want(int request, Instant now) {
    Want want{.request = request,
              .count = number(1 + below(3)),
              .from = instant(now + hours{below(3)}),
              .duration = Duration{number(std::int64_t{3'600} * (1 + below(9)))},
              .latest_start = instant(now + hours{20}),
              .terms = {.owner = below(8) == 0 ? "eve" : "ada", .preemptible = below(4) == 0},
              .changes = 1 + below(6)};
    if (below(3) == 0) {
      want.terms.tasks = {number(1), number(2), number(1), number(1)};
    }
    if (below(3) == 0) {
      want.terms.resources = {{below(8) == 0 ? "nothing" : "disk", number(1)}};
    }
    if (below(6) == 0) {
      want.hosts = below(3) == 0 ? "n[" : "n[2-9]";
    }
    if (below(6) == 0) {
      want.began = instant(now);
    }
    return want;
  }

 private:
  std::mt19937 random_;
};

void make_mischief(Rig& rig, Mischief& dice, int request) {
  const Want want = dice.want(request, rig.now().instant());
  wire::AskHold question = rig.question(want);
  question.life = Millis{dice.number(30'000)};
  question.counts.resize(dice.below(20) == 0 ? 2 : 1);
  rig.capacity(want);
  rig.offer(want);
  rig.send(question);
  rig.send(wire::Prepare{question.question, want.reservation(), dice.number(1)});
  const auto& prepared = rig.site().records().prepared;
  if (const auto part = prepared.find(want.reservation());
      part != prepared.end() && dice.below(5) > 0) {
    rig.commit({.request = static_cast<int>(part->second.hold.transaction.request),
                .changes = want.changes});
    return;
  }
  const Instant start = rig.now().instant() + hours{dice.below(3) - 1};
  const NodeGroup group{dice.below(9) == 0 ? "]" : "n[1-3]", dice.number(1),
                        dice.number(dice.below(2))};
  rig.order({.reservation = want.reservation(),
             .version = dice.number(1),
             .transaction = want.transaction(),
             .spec = PartSpec{want.terms,
                              {dice.instant(start), dice.instant(start + hours{3})},
                              {{.hosts = want.hosts}},
                              question.counts},
             .plan = {.revision = dice.number(0), .placements = {{.groups = {group}}}}});
}

TEST(Distrust, NoMessageCrashesTheSiteOrPassesItsLimits) {
  SiteConfig config = wary_site();
  config.pools[0].slots = 2;
  config.pools[0].memory = 8;
  config.resource_classes = {{.name = "disk"}};
  for (unsigned seed = 0; seed < fixtures::scaled(10U); ++seed) {
    Rig rig(config);
    Mischief dice(seed);
    for (int request = 1; request <= 60; ++request) {
      make_mischief(rig, dice, request);
      rig.pass(minutes{dice.below(40)});
      std::set<std::string> in_use;
      for (const PartView& part : rig.site().parts(rig.now())) {
        if (part.state == PartState::active && !part.nodes.empty()) {
          ASSERT_EQ(part.owner, "ada") << "seed " << seed;
          const NodeNames nodes = expand_hostlist(part.nodes);
          in_use.insert(nodes.begin(), nodes.end());
        }
      }
      ASSERT_LE(in_use.size(), 2U) << "seed " << seed << ", request " << request;
    }
  }
}

}  // namespace
}  // namespace tutti::sites
