#include "protocol/text.hpp"

#include <gmock/gmock.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "protocol/hostlist.hpp"
#include "tests/fixtures/refusal.hpp"

namespace tutti {
namespace {

using fixtures::refusal_by;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(HostLists, ExpandInOrderAndKeepTheirPadding) {
  EXPECT_THAT(expand_hostlist("c[008-010,020],gpu7"),
              ElementsAre("c008", "c009", "c010", "c020", "gpu7"));
  EXPECT_THAT(expand_hostlist("n[9-10]"), ElementsAre("n9", "n10"));
  EXPECT_THAT(expand_hostlist("r[1-2]n[1-2].ib"),
              ElementsAre("r1n1.ib", "r1n2.ib", "r2n1.ib", "r2n2.ib"));
  EXPECT_THAT(expand_hostlist(" a, b "), ElementsAre("a", "b"));
}

TEST(HostLists, ARefusalNamesTheCause) {
  const auto cause = [](const char* text) {
    return refusal_by([&] { expand_hostlist(text); }).message;
  };
  EXPECT_THAT(cause("c[9-1]"), HasSubstr("runs backwards"));
  EXPECT_THAT(cause("c[1-4"), HasSubstr("']' is missing"));
  EXPECT_THAT(cause("c[a]"), HasSubstr("brackets hold numbers"));
  EXPECT_THAT(cause("a,,b"), HasSubstr("missing before a comma"));
  EXPECT_THAT(cause("-v"), HasSubstr("cannot begin with '-'"));
  EXPECT_THAT(cause("a;b"), HasSubstr("cannot go on with ';b'"));
  for (const char* huge : {"c[0-1000000]", "c[1-999999999999999999]", "a[0-999]b[0-999]c[0-1]"}) {
    EXPECT_THAT(cause(huge), HasSubstr("limit of 1000000"));
  }
}

TEST(HostLists, CompressWhatRunsOn) {
  EXPECT_EQ(compress_hostlist({"c001", "c002", "c003", "c007", "gpu7", "head"}),
            "c[001-003,007],gpu7,head");
  EXPECT_EQ(compress_hostlist({"n9", "n10", "n011"}), "n[9-10,011]");
  EXPECT_EQ(compress_hostlist({}), "");
}

TEST(HostLists, AnyNamesSurviveCompression) {
  constexpr std::array stems{"c", "c0", "c00", "", "r1n"};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> names(random() % 8);
    auto number = random() % 12;
    for (std::string& name : names) {
      number += random() % 3;
      name = stems.at(random() % 2 + static_cast<unsigned>(round) % 4) + std::to_string(number);
    }
    ASSERT_EQ(expand_hostlist(compress_hostlist(names)), names);
    ASSERT_EQ(count_hostlist(compress_hostlist(names)), std::ssize(names));
  }
}

TEST(Printable, SpellsOutWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\r\nb"), "a\\x1b[2J\\r\\nb");
  EXPECT_EQ(printable("\xc2\x9b \xe2\x80\xa8 \xff \xc0\xaf"), "\\u009b \\u2028 \\xff \\xc0\\xaf");
  EXPECT_EQ(printable("Zürich 東京"), "Zürich 東京");
  EXPECT_EQ(quote(std::string(200, 'x')), "'" + std::string(80, 'x') + "...'");
}

TEST(Suggestions, NameTheNearestWordOrElseAll) {
  const std::vector<std::string> known{"duration", "nodes", "tasks"};
  EXPECT_EQ(suggestion("ndoes", known), " Did you mean 'nodes'?");
  EXPECT_EQ(suggestion("dur", known), " Did you mean 'duration'?");
  EXPECT_EQ(suggestion("walltime", known), " Known: duration, nodes, tasks.");
  EXPECT_EQ(suggestion("x", {}), "");
}

}  // namespace
}  // namespace tutti
