#include <fmt/format.h>

#include <sstream>

#include "support/files.hpp"
#include "tests/fixtures/paths.hpp"
#include "tests/integration/site/site_test.hpp"

namespace tutti::harness {
namespace {

using testing::Pair;

/// A site of three nodes, with a disk that cannot move and a net that can between N1 and N2.
class SiteHandles : public SiteTest {
 protected:
  /// Its commands note their calls, and fail while there is a file "broken".
  void add_site(std::string_view settings = "lead = '30d'") {
    const std::filesystem::path script = grid_.folder().write("class.sh", R"(cd "${0%/*}"
if [ -e broken ]; then echo "no space left" >&2; exit 1; fi
echo $1 $TUTTI_CLASS $TUTTI_OWNER $TUTTI_FROM_NODE $TUTTI_NODE >> calls)");
    grid_.folder().write("calls", "");
    grid_.add_site("a", pool_of("N[1-3]") + fmt::format(R"(
[[resource_class]]
name = 'disk'
create = ['sh', '{0}', 'create']
destroy = ['sh', '{0}', 'destroy']
{1}
[[resource_class]]
name = 'net'
movable_within = ['N[1-2]']
create = ['sh', '{0}', 'create']
move = ['sh', '{0}', 'move']
{1})",
                                                        script.string(), settings));
  }

  std::vector<std::string> calls() const {
    std::istringstream text(support::read_file(grid_.folder() / "calls"));
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) {
      lines.push_back(line);
    }
    return lines;
  }

  void expect_calls(const std::vector<std::string>& expected) const {
    static_cast<void>(eventually([&] { return calls().size() >= expected.size(); }));
    EXPECT_THAT(calls(), testing::UnorderedElementsAreArray(expected));
  }

  static Request use(std::vector<ResourceWish> resources, Instant start,
                     std::optional<std::string> node = std::nullopt) {
    return {.nodes = 1,
            .duration = hours{1},
            .earliest_start = start,
            .sites = Choices{{.name = "a", .hosts = std::move(node)}},
            .resources = std::move(resources),
            .explain = true};
  }

  static HandleUse handle_of(const Reservation& booked) {
    return booked.parts.at(0).handles.value_or(std::vector<HandleUse>{}).at(0);
  }

  static Instant now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

  /// A use that starts at once, and ends as soon as its instance has been made.
  void use_briefly(const std::string& resource, const char* node) {
    const Reservation booked = ada_.book(use({{resource}}, now(), node));
    wait_until("the instance exists", [&] {
      return std::ranges::any_of(view_of(grid_.site("a")).handles, [&](const HandleView& handle) {
        return std::ranges::count(handle.instances, resource, &InstanceView::class_) > 0;
      });
    });
    ada_.cancel(booked);
  }

  const std::vector<ResourceWish> both_{{"disk", 8}, {"net", 10}};
};

TEST_F(SiteHandles, TheFirstHandleAloneScoresTheNodes) {
  add_site("");
  const HandleUse first = handle_of(ada_.book(use({{"disk"}}, hour(0), "N2")));
  ada_.book(use({{"net"}}, hour(1), "N1"));
  // With the first in use, this makes a second handle, which would score 36 on N3.
  EXPECT_NE(handle_of(ada_.book(use(both_, hour(1), "N3"))).id, first.id);
  grid_.site("a").restart();
  grid_.wait_until_online("a");
  Request request = use(both_, hour(2));
  request.dry_run = true;

  const HandleUse chosen = handle_of(ada_.book(request));
  EXPECT_EQ(chosen.id, first.id);
  EXPECT_EQ(chosen.node, "N2");
  EXPECT_THAT(chosen.scores,
              testing::Optional(ElementsAre(Pair("N1", 20), Pair("N2", 26), Pair("N3", 0))));
  EXPECT_THAT(chosen.instances,
              ElementsAre(Pair("disk", InstanceFate::kept), Pair("net", InstanceFate::moved)));

  User bob(grid_, "bob");
  const HandleUse bobs = handle_of(bob.book(use(both_, hour(2), "N2")));
  EXPECT_EQ(bobs.score, 0);
  const HandleUse second_best = handle_of(ada_.book(use(both_, hour(2))));
  EXPECT_EQ(second_best.node, "N1");
  EXPECT_THAT(second_best.instances,
              ElementsAre(Pair("disk", InstanceFate::new_), Pair("net", InstanceFate::kept)));
  EXPECT_THAT(administer(grid_.site("a"), {"status"}), HasSubstr(first.id));
  EXPECT_THAT(calls(), IsEmpty()) << "No part starts for days.";
}

TEST_F(SiteHandles, CommandsMakeAndMoveOnlyWhatIsNotThere) {
  add_site();
  use_briefly("disk", "N2");
  use_briefly("net", "N1");
  expect_calls({"create disk ada N2", "create net ada N1"});

  EXPECT_EQ(handle_of(ada_.book(use(both_, now()))).score, 26);
  expect_calls({"create disk ada N2", "create net ada N1", "move net ada N1 N2"});
}

TEST_F(SiteHandles, AnInstanceIsDestroyedOnceItsKeepHasPassed) {
  add_site("keep = '1s'");
  use_briefly("disk", "N3");
  expect_calls({"create disk ada N3", "destroy disk ada N3"});
  EXPECT_EQ(handle_of(ada_.book(use({{"disk"}}, hour(0)))).score, 0);
}

TEST_F(SiteHandles, ACommandThatKeepsFailingDegradesThePartUntilItWorks) {
  add_site();
  grid_.folder().write("broken", "");
  const Reservation booked = ada_.book(use({{"disk"}}, hour(0)));

  EXPECT_THAT(ada_.await("degraded", booked).reservation.problems,
              ElementsAre(testing::Field(&Problem::reason, HasSubstr("no space left"))));

  std::filesystem::remove(grid_.folder() / "broken");
  ada_.await("restored", booked);
  expect_calls({"create disk ada N1"});
}

TEST_F(SiteHandles, TheScratchExampleStagesItsDataOnce) {
  const std::filesystem::path scratch = grid_.folder() / "scratch";
  Site& site = grid_.prepare_site("lab", std::nullopt);
  site.command().argv.insert(site.command().argv.end(),
                             {"--config", fixtures::source_root() / "examples/handles/site.toml"});
  site.command().environment["SCRATCH_ROOT"] = scratch;
  site.start();
  grid_.wait_until_online("lab");

  const support::Outcome first =
      grid_.tutti("ada", {"reserve", "--site", "lab:1", "--hosts", "lab=n3", "--duration", "1m",
                          "--resource", "scratch"});
  const support::Outcome second =
      grid_.tutti("ada", {"reserve", "--site", "lab:1", "--duration", "1m", "--after", "+2m",
                          "--resource", "scratch", "--explain"});

  ASSERT_TRUE(first.ok()) << first.describe();
  EXPECT_THAT(second.output, testing::ContainsRegex("n3.*kept"));
  wait_until("the data is staged", [&] { return exists(scratch / "steps.log"); });
  const std::string handle = view_of(site).handles.at(0).id;
  EXPECT_TRUE(exists(scratch / "n3" / handle / "reference.txt"));
  EXPECT_TRUE(eventually(
      [&] { return support::read_file(scratch / "steps.log") == "create n3 " + handle + "\n"; }));
}

}  // namespace
}  // namespace tutti::harness
