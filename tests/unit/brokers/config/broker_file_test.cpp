#include "brokers/config/broker_file.hpp"

#include <gmock/gmock.h>

#include "support/files.hpp"
#include "tests/fixtures/paths.hpp"
#include "tests/fixtures/temp_folder.hpp"

namespace tutti::brokers {
namespace {

class BrokerFileTest : public testing::Test {
 protected:
  BrokerConfig read(std::string_view text) const {
    return read_broker_file(folder.write("broker.toml", text));
  }

  fixtures::TempFolder folder;
};

TEST_F(BrokerFileTest, AnEmptyFileIsSafeAndHasNoQuotas) {
  const BrokerConfig config = read("");
  EXPECT_EQ(config.listen, "127.0.0.1:7420");
  EXPECT_FALSE(config.allow_plaintext);
  EXPECT_FALSE(config.max_requests_per_second);
  EXPECT_FALSE(config.coordinator.max_reservations_per_user);
  EXPECT_FALSE(config.ledger.retention.wait_for_notify);
}

TEST_F(BrokerFileTest, ReadsEveryKeyWithPathsFromTheFilesFolder) {
  const BrokerConfig config = read(R"(
    listen = "[::1]:1"
    public_url = "wss://grid.example.org"
    allow_plaintext = true
    allowed_origins = ["https://portal.example.org"]
    public_metrics = false
    threads = 3
    ledger = "ledger.db"
    lease = "4s"
    tls = { certificate = "a.pem", key = "/b.pem" }
    retention = { events = "5s", max_events = 6, reservations = "7s", audit = "8s" }
    notify = { command = ["./mail", "-v"], timeout = "9s", give_up_after = "10s" }
    [limits]
    site_wait = "11s"
    negotiation = "12s"
    max_reservations_per_user = 13
    max_requests_per_second = 14)");
  EXPECT_EQ(config.listen, "[::1]:1");
  EXPECT_EQ(config.public_url, "wss://grid.example.org");
  EXPECT_TRUE(config.allow_plaintext);
  EXPECT_THAT(config.allowed_origins, testing::ElementsAre("https://portal.example.org"));
  EXPECT_EQ(config.public_metrics, false);
  EXPECT_EQ(config.threads, 3);
  EXPECT_EQ(config.ledger.location, folder / "ledger.db");
  EXPECT_EQ(config.ledger.lease, Duration{4});
  EXPECT_EQ(config.tls.value().certificate, folder / "a.pem");
  EXPECT_EQ(config.tls.value().key, "/b.pem");
  const Retention& retention = config.ledger.retention;
  EXPECT_EQ(retention.events, Duration{5});
  EXPECT_EQ(retention.max_events, 6);
  EXPECT_EQ(retention.reservations, Duration{7});
  EXPECT_EQ(retention.audit, Duration{8});
  EXPECT_TRUE(retention.wait_for_notify);
  EXPECT_THAT(config.notify.value().command, testing::ElementsAre(folder / "mail", "-v"));
  EXPECT_EQ(config.notify.value().timeout, Duration{9});
  EXPECT_EQ(config.notify.value().give_up_after, Duration{10});
  EXPECT_EQ(config.coordinator.site_wait, Duration{11});
  EXPECT_EQ(config.coordinator.negotiation_life, Duration{12});
  EXPECT_EQ(config.coordinator.max_reservations_per_user, 13);
  EXPECT_EQ(config.max_requests_per_second, 14);
  EXPECT_EQ(read("ledger = 'postgresql:///tutti'").ledger.location, "postgresql:///tutti");
}

TEST_F(BrokerFileTest, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\nlisen = 'x'", "'listen'"},
      {"[tls]\ncertificate = 'a.pem'", "key"},
      {"[limits]\nsite_wait = '2h'", "at most 1h"},
      {"[limits]\nmax_requests_per_second = 0", "max_requests_per_second"},
      {"threads = 65", "64"},
      {"allowed_origins = ['portal.example.org']", "https://"},
      {"allowed_origins = ['https://portal.example.org/']", "no path"},
      {"[notify]\ncommand = []", "command"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { read(each.first); },
                testing::ThrowsMessage<Failure>(testing::HasSubstr(each.second)))
        << each.first;
  }
}

TEST_F(BrokerFileTest, EverySampleInTheOperatorsGuideIsValid) {
  const std::string guide = support::read_file(fixtures::source_root() / "docs/operator-guide.md");
  constexpr std::string_view opening = "```toml\n";
  int samples = 0;
  for (auto at = guide.find(opening); at != std::string::npos; at = guide.find(opening, at)) {
    at += opening.size();
    EXPECT_NO_THROW(read(guide.substr(at, guide.find("```", at) - at)));
    ++samples;
  }
  EXPECT_GT(samples, 0);
}

}  // namespace
}  // namespace tutti::brokers
