#include "protocol/time_text.hpp"

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "protocol/local_time.hpp"
#include "tests/fixtures/environment.hpp"
#include "tests/fixtures/refusal.hpp"

namespace tutti {
namespace {

using fixtures::refusal_by;
using testing::HasSubstr;

TEST(Durations, EverySpellingHasItsValue) {
  const std::map<std::string, int> seconds{
      {"90s", 90},        {"45m", 2700},          {"1h30m", 5400},      {"1.5h", 5400},
      {"2d", 172'800},    {"1w", 604'800},        {"05:00:00", 18'000}, {"1-12:00:00", 129'600},
      {" 1h 30m ", 5400}, {"100:00:01", 360'001}, {"0.1m", 6}};
  for (const auto& [text, count] : seconds) {
    EXPECT_EQ(parse_duration(text).count(), count) << text;
    EXPECT_EQ(parse_duration(format_duration(Duration{count})).count(), count) << text;
  }
  EXPECT_EQ(format_duration(Duration{30 * 86'400 + 61}), "30d1m1s");
}

TEST(Durations, AnAmbiguousOneIsRefusedWithTheSpellingsToUse) {
  EXPECT_THAT(refusal_by([] { parse_duration("30"); }).message, HasSubstr("30s, 30m or 30h"));
  EXPECT_THAT(refusal_by([] { parse_duration("5:00"); }).message, HasSubstr("5m or 5h"));
}

TEST(Durations, NonsenseIsRefused) {
  for (const char* text : {"", "h", "-1h", "1h1h", "30m1h", "0.5s", "1,5h", "1hour", "1h30",
                           "00:60:00", "1-12:00", "1e3s", "99999999999999999999w", "36526d"}) {
    EXPECT_EQ(refusal_by([&] { parse_duration(text); }).reason, Reason::invalid) << text;
  }
}

TEST(Sizes, BinaryAndDecimalUnitsDiffer) {
  EXPECT_EQ(parse_size("512"), 512);
  EXPECT_EQ(parse_size("64GiB"), Bytes{64} << 30);
  EXPECT_EQ(parse_size("2g"), Bytes{2} << 30);
  EXPECT_EQ(parse_size("1.5 TB"), 1'500'000'000'000);
  EXPECT_EQ(parse_size(format_size(parse_size("511.9P"))), parse_size("511.9P"));
  EXPECT_EQ(format_size(Bytes{3} << 29), "1536MiB");
  for (const char* text : {"", "GiB", "1.5", "-1", "4GiBs", "9999999P"}) {
    EXPECT_EQ(refusal_by([&] { parse_size(text); }).reason, Reason::invalid) << text;
  }
}

TEST(Rfc3339, AnyOffsetGoesInAndUtcComesOut) {
  EXPECT_EQ(parse_rfc3339("1970-01-02T00:00:01Z").time_since_epoch().count(), 86'401);
  for (const char* text : {"2027-01-05T01:00:00Z", "2027-01-05t01:00:00.999z",
                           "2027-01-05T06:30:00+05:30", "2027-01-04 17:00:00-08:00"}) {
    EXPECT_EQ(format_rfc3339(parse_rfc3339(text)), "2027-01-05T01:00:00Z") << text;
  }
  for (const char* text : {"2027-01-05T01:00:00", "2027-02-29T01:00:00Z", "2027-01-05T24:00:00Z",
                           "2027-01-05T01:00Z", "9999-12-31T23:59:59-01:00"}) {
    EXPECT_EQ(refusal_by([&] { parse_rfc3339(text); }).reason, Reason::invalid) << text;
  }
}

class LocalTimes : public testing::Test {
 protected:
  static std::string in_utc(const std::string& text) {
    return format_rfc3339(parse_time(text, parse_rfc3339("2027-01-04T12:00:00Z")));
  }

 private:
  fixtures::LocalZone zone_{fixtures::central_europe};
};

TEST_F(LocalTimes, EverySpellingHasItsValue) {
  EXPECT_EQ(in_utc("now"), "2027-01-04T12:00:00Z");
  EXPECT_EQ(in_utc("+2h"), "2027-01-04T14:00:00Z");
  EXPECT_EQ(in_utc("-1d"), "2027-01-03T12:00:00Z");
  EXPECT_EQ(in_utc("14:00"), "2027-01-04T13:00:00Z");
  EXPECT_EQ(in_utc("9:00"), "2027-01-05T08:00:00Z");
  EXPECT_EQ(in_utc("today 9:00"), "2027-01-04T08:00:00Z");
  EXPECT_EQ(in_utc("tomorrow 9:00"), "2027-01-05T08:00:00Z");
  EXPECT_EQ(in_utc("2027-01-05"), "2027-01-04T23:00:00Z");
  EXPECT_EQ(in_utc("2027-07-05 14:00"), "2027-07-05T12:00:00Z");
  EXPECT_EQ(in_utc("2027-07-05 14:00 UTC"), "2027-07-05T14:00:00Z");
  EXPECT_EQ(in_utc("2027-07-05T14:00:00+0530"), "2027-07-05T08:30:00Z");
  EXPECT_EQ(in_utc("2027-07-05T14:00-03:00"), "2027-07-05T17:00:00Z");
  EXPECT_EQ(in_utc("2027-07-05 14:00 -03"), "2027-07-05T17:00:00Z");
}

TEST_F(LocalTimes, OneThatAClockChangeSkipsOrRepeatsIsRefused) {
  EXPECT_THAT(refusal_by([] { in_utc("2027-03-28 02:30"); }).message, HasSubstr("skips it"));
  EXPECT_THAT(refusal_by([] { in_utc("2027-10-31 02:30"); }).message,
              HasSubstr("2027-10-31T02:30:00+02:00 or 2027-10-31T02:30:00+01:00"));
}

TEST_F(LocalTimes, WhatIsPrintedReadsBackAcrossAClockChange) {
  for (int quarter = 0; quarter < 16; ++quarter) {
    const Instant instant = parse_rfc3339("2027-10-30T23:00:00Z") + Duration{quarter * 901};
    EXPECT_EQ(in_utc(format_local(instant)), format_rfc3339(instant));
  }
}

TEST_F(LocalTimes, NonsenseIsRefused) {
  for (const char* text :
       {"", "soon", "14", "25:00", "2:00 pm", "14:00 EST", "01/05/2027", "+30"}) {
    EXPECT_EQ(refusal_by([&] { in_utc(text); }).reason, Reason::invalid) << text;
  }
}

TEST_F(LocalTimes, AnIntervalRepeatsOnlyWhatDiffers) {
  const auto text = [](const char* start, int hours) {
    return format_local(
        Interval{parse_rfc3339(start), parse_rfc3339(start) + std::chrono::hours{hours}});
  };
  EXPECT_EQ(text("2027-01-05T00:00:00Z", 5), "2027-01-05 01:00 to 06:00 CET");
  EXPECT_EQ(text("2027-01-05T00:00:00Z", 24), "2027-01-05 01:00 to 2027-01-06 01:00 CET");
  EXPECT_EQ(text("2027-03-28T00:00:00Z", 2), "2027-03-28 01:00 CET to 2027-03-28 04:00 CEST");
}

}  // namespace
}  // namespace tutti
