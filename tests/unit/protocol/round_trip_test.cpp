#include <gmock/gmock.h>

#include <boost/core/type_name.hpp>
#include <boost/describe/bases.hpp>
#include <boost/pfr/tuple_size.hpp>
#include <cstdint>
#include <string>
#include <type_traits>
#include <variant>

#include "protocol/api.hpp"
#include "protocol/json_codec.hpp"
#include "protocol/site_status.hpp"
#include "protocol/wire.hpp"
#include "tests/fixtures/refusal.hpp"

namespace tutti {
namespace {

/// Gives every field, however deep, a value that is neither its default nor another field's.
template <class T>
void fill_distinctly(T& value, std::int64_t& counter) {
  const std::int64_t number = ++counter;
  if constexpr (std::is_same_v<T, bool>) {
    value = !value;
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = static_cast<T>(number);
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(static_cast<int>(value) == 1 ? 0 : 1);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = "\"é\n" + std::to_string(number);
  } else if constexpr (std::is_same_v<T, ReservationId>) {
    fill_distinctly(value.text, counter);
  } else if constexpr (std::is_same_v<T, Start>) {
    fill_distinctly(value.instant, counter);
  } else if constexpr (std::is_same_v<T, Duration> || std::is_same_v<T, Millis>) {
    value = T{number};
  } else if constexpr (std::is_same_v<T, Instant> || std::is_same_v<T, WallTime>) {
    value = T{typename T::duration{number}};
  } else if constexpr (codec::Optional<T>) {
    fill_distinctly(value.emplace(), counter);
  } else if constexpr (codec::List<T>) {
    fill_distinctly(value.emplace_back(), counter);
    fill_distinctly(value.emplace_back(), counter);
  } else if constexpr (codec::Map<T>) {
    fill_distinctly(value[std::to_string(number)], counter);
  } else {
    using Bases = boost::describe::describe_bases<T, boost::describe::mod_public>;
    if constexpr (boost::mp11::mp_empty<Bases>::value) {
      static_assert(boost::pfr::tuple_size_v<T> == boost::mp11::mp_size<codec::Members<T>>::value,
                    "A field is missing from its BOOST_DESCRIBE_STRUCT");
    }
    boost::mp11::mp_for_each<codec::Members<T>>(
        [&](auto member) { fill_distinctly(value.*member.pointer, counter); });
  }
}

template <class T>
T filled_distinctly() {
  T value{};
  std::int64_t counter = 100;
  fill_distinctly(value, counter);
  return value;
}

template <class... Types>
void expect_json_round_trips() {
  const auto check = [](const auto& value) {
    using T = std::remove_cvref_t<decltype(value)>;
    const json::value written = to_json(value);
    EXPECT_EQ(to_json(from_json<T>(parse_json(json::serialize(written)))), written);
    EXPECT_EQ(to_json(from_compact_text<T>(to_compact_text(value))), written);
  };
  (check(filled_distinctly<Types>()), ...);
  (check(Types{}), ...);
}

template <class... Bodies>
void expect_wire_round_trips(std::vector<std::variant<Bodies...>> (*decode)(std::string_view)) {
  const auto check = [&](auto body) {
    using Body = decltype(body);
    if constexpr (requires { body.protocol; }) {
      body.protocol = wire::protocol_version;
    }
    const auto decoded = decode(wire::encode(std::vector<std::variant<Bodies...>>{body}));
    ASSERT_EQ(decoded.size(), 1U);
    ASSERT_TRUE(std::holds_alternative<Body>(decoded.front())) << boost::core::type_name<Body>();
    EXPECT_EQ(to_json(std::get<Body>(decoded.front())), to_json(body));
  };
  (check(filled_distinctly<Bodies>()), ...);
}

TEST(RoundTrips, EveryFieldOfTheApiSurvivesBothDialects) {
  expect_json_round_trips<Request, Change, Event, Error, SiteView, SiteAvailability, PartView,
                          api::SiteList, api::ListParams, api::TokenList, api::Usage>();
}

TEST(RoundTrips, EveryFieldOfEveryMessageSurvivesTheWire) {
  expect_wire_round_trips(wire::decode_to_site);
  expect_wire_round_trips(wire::decode_to_broker);
}

TEST(RoundTrips, TheApiSpellsTimesAndKeywordsAsDocumented) {
  const json::value written = to_json(Request{.duration = Duration{90},
                                              .earliest_start = Instant{Duration{60}},
                                              .start = Start{},
                                              .resources = {{"disk", 8}}});
  EXPECT_EQ(written.at("duration"), 90);
  EXPECT_EQ(written.at("earliest_start"), "1970-01-01T00:01:00Z");
  EXPECT_EQ(written.at("start"), "now");
  EXPECT_EQ(json::serialize(written.at("resources")), R"([{"class":"disk","priority":8}])");
  EXPECT_EQ(to_json(InstanceFate::new_), "new");
}

TEST(RoundTrips, TextsAndKeysAreEscaped) {
  for (char letter = 0; letter < 127; ++letter) {
    const std::string text{'a', letter, ','};
    EXPECT_EQ(to_text(std::map<std::string, std::string>{{text, text}}),
              json::serialize(json::object{{text, text}}));
  }
}

TEST(RoundTrips, AZeroIsLeftOutOnlyWhereItIsTheDefault) {
  EXPECT_EQ(to_compact_text(SiteChoice{.name = "a", .min = 0, .max = 0}),
            R"({"name":"a","max":0})");
  EXPECT_EQ(to_compact_text(ResourceWish{.priority = 0}), R"({"priority":0})");
}

TEST(RoundTrips, APeerMayAddFieldsButNotSpeakANewerProtocol) {
  EXPECT_EQ(wire::decode_to_site(R"(["ready", {"novelty": 1}])").size(), 1U);
  const Error error =
      fixtures::refusal_by([] { wire::decode_to_broker(R"(["hello", {"protocol": 99}])"); });
  EXPECT_THAT(error.message, testing::HasSubstr("Upgrade Tutti"));
}

}  // namespace
}  // namespace tutti
