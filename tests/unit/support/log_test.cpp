#include "support/log.hpp"

#include <gmock/gmock.h>

#include <boost/json.hpp>

namespace tutti::support::log {
namespace {

std::string logged_as(Format format, Level level, std::string_view text) {
  configure(Level::info, format);
  testing::internal::CaptureStderr();
  about("r-1", level, "{}", text);
  configure(Level::info, Format::text);
  return testing::internal::GetCapturedStderr();
}

TEST(Log, NoTextCanForgeALineOrSteerATerminal) {
  EXPECT_THAT(logged_as(Format::text, Level::warning, "é\nerror \x1b[2J \xc2\x9b \xff"),
              testing::EndsWith("Z warning r-1: é\\u000aerror \\u001b[2J \\u009b \\ufffd\n"));
}

TEST(Log, EachJsonLineParsesWhateverItHolds) {
  const auto line =
      boost::json::parse(logged_as(Format::json, Level::error, "\"a\\\n{}%v\xed\xa0"));
  EXPECT_EQ(line.at("level"), "error");
  EXPECT_EQ(line.at("reservation"), "r-1");
  EXPECT_EQ(line.at("message"), "\"a\\\n{}%v\ufffd\ufffd");
}

TEST(Log, ADeferredEntryGoesOutBeforeTheNext) {
  testing::internal::CaptureStderr();
  defer(Level::info, "first", "r-1");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(logged_as(Format::text, Level::error, "second"),
              testing::MatchesRegex(".*Z info    r-1: first\n.*Z error   r-1: second\n"));
}

TEST(Log, LeavesOutWhatIsBelowTheThreshold) {
  EXPECT_EQ(logged_as(Format::text, Level::debug, "detail"), "");
}

}  // namespace
}  // namespace tutti::support::log
