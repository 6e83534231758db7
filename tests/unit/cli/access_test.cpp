#include "cli/client/access.hpp"

#include <gmock/gmock.h>

#include <string>

#include "cli/client/login_file.hpp"
#include "tests/fixtures/environment.hpp"
#include "tests/fixtures/refusal.hpp"
#include "tests/fixtures/temp_folder.hpp"

namespace tutti::cli {
namespace {

// Nothing here dials.
class SavedLogins : public testing::Test {
 protected:
  static Access access_to(const std::string& broker) {
    return find_access(Arguments({{"--broker", {broker}}}, {}, Instant{}));
  }

  fixtures::TempFolder folder;

 private:
  fixtures::ScopedVariable config_{"XDG_CONFIG_HOME", folder.path().c_str()};
  fixtures::ScopedVariable token_{"TUTTI_TOKEN", ""};
};

TEST_F(SavedLogins, ATokenGoesOnlyWhereItWasSavedForAndNeverInPlainText) {
  save_login({{"wss://a.invalid", "wss://b.invalid"}, "secret"});
  EXPECT_EQ(access_to("wss://b.invalid").token, "secret");
  EXPECT_EQ(access_to("wss://a.invalid,wss://c.invalid").token, "");
  EXPECT_EQ(access_to("ws://a.invalid").token, "");
}

TEST_F(SavedLogins, ALaterFormatOrADamagedFileIsRefusedWithoutQuotingIt) {
  const auto complaint = [&](const char* content) {
    folder.write("tutti/login.json", content);
    return fixtures::refusal_by([] { access_to("wss://a.invalid"); }).message;
  };
  EXPECT_THAT(complaint(R"({"format": 2})"), testing::HasSubstr("a later Tutti"));
  EXPECT_THAT(complaint(R"({"format": 1, "token": ["secret"]})"),
              testing::AllOf(testing::HasSubstr("tutti login"),
                             testing::Not(testing::HasSubstr("secret"))));
}

}  // namespace
}  // namespace tutti::cli
