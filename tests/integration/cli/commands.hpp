#pragma once

#include <gmock/gmock.h>

#include <string>

#include "protocol/time_text.hpp"
#include "tests/integration/harness/user.hpp"

namespace tutti::harness {

/// A grid whose users type commands.
class CommandsTest : public testing::Test {
 protected:
  explicit CommandsTest(const BrokerOptions& options = {}) : grid(options) {}

  /// The standard output of a command that must succeed.
  std::string output(const std::string& user, const Words& words) {
    const support::Outcome outcome = grid.tutti(user, words);
    EXPECT_EQ(outcome.exit_code, 0)
        << testing::PrintToString(words) << outcome.errors << outcome.output;
    return outcome.output;
  }

  json::value result(const std::string& user, Words words) {
    words.emplace_back("--json");
    return parse_json(output(user, words));
  }

  /// Gives the id.
  std::string reserve(const std::string& user, Words flags) {
    flags.insert(flags.begin(), "reserve");
    return text_of(result(user, flags).at("id"));
  }

  static std::string at(int hours) { return format_rfc3339(hour(hours)); }

  Grid grid;
};

}  // namespace tutti::harness
