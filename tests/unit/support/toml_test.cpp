#include "support/toml.hpp"

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <string>

#include "support/text_file.hpp"

namespace tutti::support {
namespace {

std::string toml_complaint(const std::string& text) {
  try {
    parse_toml(text, 4);
  } catch (const TextError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Toml, GivesValuesAndTheirLines) {
  const TomlDocument document = parse_toml(R"(name = "a"
[[pool]]
slots = 8
[[pool]]
watts = 1.5
on = [true,
      2027-01-05T06:00:00Z, inf])",
                                           4);
  EXPECT_EQ(document.root, boost::json::parse(R"({"name": "a", "pool": [{"slots": 8},
      {"watts": 1.5, "on": [true, "2027-01-05T06:00:00Z", "inf"]}]})"));
  EXPECT_EQ(document.lines.at("name"), 1U);
  EXPECT_EQ(document.lines.at("pool[1]"), 4U);
  EXPECT_EQ(document.lines.at("pool[1].on[1]"), 7U);
}

TEST(Toml, NamesThePlaceOfASyntaxError) {
  EXPECT_THAT(toml_complaint("a = 1\nb = \n"), testing::StartsWith("Line 2, column 5 is not TOML"));
  EXPECT_THAT(toml_complaint("a = 1\na = 2\n"), testing::HasSubstr("redefine"));
  EXPECT_THAT(toml_complaint("a = \"open\\"), testing::HasSubstr("is not TOML"));
}

TEST(Toml, BoundsNesting) {
  EXPECT_EQ(toml_complaint("a = [[[1]]]"), "accepted");
  EXPECT_EQ(toml_complaint("\na = [[[[1]]]]"), "Line 2 is nested over the limit of 4 deep.");
  std::string key = "a";
  for (int level = 0; level < 200'000; ++level) {
    key += ".a";
  }
  EXPECT_EQ(toml_complaint(key + " = 1"), "Line 1 is nested over the limit of 4 deep.");
  EXPECT_EQ(toml_complaint("[" + key + "]"), "Line 1 is nested over the limit of 4 deep.");
  EXPECT_NE(toml_complaint("a = " + std::string(200'000, '[')), "accepted");
}

TEST(Toml, DotsInStringsAndCommentsAreNoNesting) {
  EXPECT_EQ(toml_complaint(R"(a = "\"......" # ......
b = '''......'''''
c = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0])"),
            "accepted");
}

}  // namespace
}  // namespace tutti::support
