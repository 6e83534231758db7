#include "support/sqlite.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>

#include "tests/fixtures/temp_folder.hpp"

namespace tutti::support {

TEST(Sqlite, KeepsEmptyTextApartFromNull) {
  Sqlite database(":memory:");
  SqliteQuery row = database.query("SELECT ?, ?, ?", std::string_view(), nullptr, INT64_MIN);
  ASSERT_TRUE(row.next());
  EXPECT_FALSE(row.is_null(0));
  EXPECT_TRUE(row.is_null(1));
  EXPECT_EQ(row.integer(2), INT64_MIN);
  EXPECT_FALSE(row.next());
}

TEST(Sqlite, UndoesATransactionThatThrows) {
  Sqlite database(":memory:");
  database.require_format(1, "CREATE TABLE names (name TEXT PRIMARY KEY)");
  const auto insert = [&] { database.execute("INSERT INTO names VALUES (?)", "ada"); };
  EXPECT_THROW(database.transaction([&] {
    insert();
    insert();
  }),
               SqliteError);
  EXPECT_FALSE(database.query("SELECT * FROM names").next());
  database.transaction(insert);
  EXPECT_TRUE(database.query("SELECT * FROM names").next());
}

TEST(Sqlite, RefusesAnotherFormat) {
  const fixtures::TempFolder folder;
  Sqlite(folder / "file").require_format(2, "CREATE TABLE names (name)");
  Sqlite database(folder / "file");
  EXPECT_NO_THROW(database.require_format(2, "CREATE TABLE names (name)"));
  EXPECT_THAT([&] { database.require_format(1, ""); },
              testing::ThrowsMessage<SqliteError>(testing::HasSubstr("has format 2")));
}

}  // namespace tutti::support
