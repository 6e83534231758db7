#include "brokers/ledger/copying.hpp"

#include <filesystem>
#include <iterator>

#include "support/files.hpp"
#include "tests/unit/brokers/ledger/ledger_fixture.hpp"

namespace tutti::brokers::ledger_tests {
namespace {

void fill_core_tables(Ledger& ledger) {
  Booking shared = booking("r-1");
  shared.terms.members = {"bob"};
  const auto standing = std::make_shared<const Booking>(shared);
  const auto old = std::make_shared<const Booking>(ended(booking("r-2"), State::finished, hour(3)));
  ledger.write({.decisions = {.bookings = {standing, old},
                              .keys = {{"ada", std::string("\0\xff", 2), "", shared.id}},
                              .events = {{.seq = 1, .time = forever, .booking = standing}},
                              .outbox = {{"a", {.position = {1, 1}}}},
                              .sites = {{.description = {.name = "a"}}}},
                .tokens = {{{.id = "t-1"}, "123"}},
                .users = {{"eve", true}},
                .audit = {{.by = "root"}},
                .notified = 1});
  ledger.prune({}, hour(10'000));
}

std::map<std::string, std::vector<Row>> all_rows(const std::string& location) {
  const auto database = open_database(location, patience);
  std::map<std::string, std::vector<Row>> tables;
  for (const std::string& table : database->tables()) {
    tables[table] = database->rows("SELECT * FROM " + table + " ORDER BY 1, 2");
  }
  return tables;
}

void expect_same_rows(const std::map<std::string, std::vector<Row>>& original,
                      const std::string& location) {
  auto copy = all_rows(location);
  EXPECT_EQ(copy.size(), original.size());
  for (const auto& [table, rows] : original) {
    EXPECT_THAT(copy[table], testing::UnorderedElementsAreArray(rows)) << table;
  }
}

}  // namespace

using testing::HasSubstr;

TEST_P(OnEachEngine, ABackupIsOneWholeFileMadeWhileTheLeaderGoesOn) {
  ASSERT_TRUE(database->try_lock());
  fill_core_tables(ledger);
  const fixtures::TempFolder backups;
  EXPECT_EQ(back_up_ledger(location, backups / "monday").at("bookings"), 1);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(backups.path()), {}), 1);
  EXPECT_EQ(std::filesystem::status(backups / "monday").permissions(), support::owner_only);
  expect_same_rows(all_rows(location), backups / "monday");
  EXPECT_NO_THROW(ledger.renew());
  EXPECT_THAT(failure_of([&] { back_up_ledger(location, backups / "monday"); }).message,
              HasSubstr("exists"));
}

TEST_P(OnEachEngine, MigratingToTheOtherEngineMovesEveryRowAndRetiresTheOldLedger) {
  fill_core_tables(ledger);
  const auto original = all_rows(location);
  const std::string target =
      GetParam() == "sqlite" ? shared_postgres().new_ledger_url() : (folder / "new").string();
  migrate_ledger(location, target);

  expect_same_rows(original, target);
  EXPECT_EQ(Ledger(*open_database(target, patience)).term().epoch, 2);
  EXPECT_THAT(failure_of([&] { take_over(); }).message, HasSubstr("has been migrated"));
}

TEST(LedgerCopies, AreRefusedWithNothingChanged) {
  const fixtures::TempFolder folder;
  EXPECT_EQ(failure_of([&] { back_up_ledger(folder / "none", folder / "copy"); }).reason,
            Reason::invalid);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));

  const auto database = open_database(folder / "one", patience);
  Ledger ledger(*database);
  Ledger(*open_database(folder / "two", patience)).renew();
  EXPECT_THAT(failure_of([&] { back_up_ledger(folder / "one", folder / "no/folder"); }).message,
              HasSubstr("no folder"));
  EXPECT_THAT(failure_of([&] { migrate_ledger(folder / "one", folder / "two"); }).message,
              HasSubstr("already holds a ledger"));
  ASSERT_TRUE(database->try_lock());
  EXPECT_THAT(failure_of([&] { migrate_ledger(folder / "one", folder / "three"); }).message,
              HasSubstr("A broker is using"));
  EXPECT_NO_THROW(Ledger(*database).renew());
}

}  // namespace tutti::brokers::ledger_tests
