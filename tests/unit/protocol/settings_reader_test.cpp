#include "protocol/settings_reader.hpp"

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <functional>

#include "protocol/error.hpp"

namespace tutti {
namespace {

class SettingsReader : public testing::Test {
 protected:
  static Error refusal_of(const std::function<void()>& read) {
    try {
      read();
    } catch (const Failure& failure) {
      return failure.error();
    }
    return {};
  }

  const SettingsFile file{
      .path = "/etc/tutti/a.toml",
      .values = json::parse(R"({"list": [{"count": 2.0}], "one": "x", "run": ["bin/go", "a/b"]})"),
      .lines = {{"list[0]", 3}, {"list[0].count", 4}}};
  const Setting root = file.root();
};

TEST_F(SettingsReader, ARefusalGivesTheFileTheLineAndTheKey) {
  EXPECT_EQ(refusal_of([&] { root.items_of("list")[0].require("count").integer(1, 9); }),
            (Error{.reason = Reason::invalid,
                   .message = "/etc/tutti/a.toml, line 4: 'list[0].count' must be a whole number "
                              "from 1 to 9, not '2.0'.",
                   .field = "list[0].count"}));
}

TEST_F(SettingsReader, AMissingKeyGetsTheLineOfItsTableIfThereIsOne) {
  EXPECT_EQ(refusal_of([&] { root.items_of("list")[0].require("size"); }).message,
            "/etc/tutti/a.toml, line 3: 'list[0].size' is required.");
  EXPECT_EQ(refusal_of([&] { root.require("size"); }).message,
            "/etc/tutti/a.toml: 'size' is required.");
}

TEST_F(SettingsReader, OneValueCountsAsAListOfOne) {
  EXPECT_THAT(root.require("one").texts(), testing::ElementsAre("x"));
  EXPECT_THAT(root.items_of("none"), testing::IsEmpty());
}

TEST_F(SettingsReader, RelativePathsStartAtTheFileButArgumentsStayAsTheyAre) {
  EXPECT_EQ(root.require("one").path(), "/etc/tutti/x");
  EXPECT_THAT(root.require("run").command(), testing::ElementsAre("/etc/tutti/bin/go", "a/b"));
}

}  // namespace
}  // namespace tutti
