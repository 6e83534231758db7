#include "brokers/ledger/copying.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "brokers/ledger/lease.hpp"
#include "brokers/ledger/schema.hpp"
#include "support/files.hpp"
#include "support/random.hpp"

namespace tutti::brokers {
namespace {

constexpr Millis copying_patience = std::chrono::minutes{5};

std::unique_ptr<Database> open_existing_ledger(const std::string& location) {
  const std::string name = describe_location(location);
  if (is_postgres_url(location) || std::filesystem::exists(location)) {
    auto database = open_database(location, copying_patience);
    if (!stored_format(*database).empty()) {
      refuse_if_moved(*database);
      return database;
    }
  }
  throw_invalid("ledger",
                fmt::format("There is no ledger at {}. Give the broker's own --config, --state or "
                            "--ledger.",
                            name));
}

std::string insert_statement(const std::string& table, std::size_t columns) {
  std::string statement = fmt::format("INSERT INTO {} VALUES (", table);
  for (std::size_t column = 1; column <= columns; ++column) {
    statement += fmt::format("${}{}", column, column < columns ? ", " : ")");
  }
  return statement;
}

/// The copy has the format of the original, which an older broker may still be using.
Copied copy_tables(Database& from, Database& to) {
  Copied copied;
  to.write([&] {
    from.read([&] {
      upgrade_schema(to, stored_format(from));
      to.execute("DELETE FROM ledger_format");
      for (const std::string& table : to.tables()) {
        std::int64_t& count = copied[table];
        std::string insert;
        from.query("SELECT * FROM " + table, {}, [&](const Row& row) {
          if (count++ == 0) {
            insert = insert_statement(table, row.size());
          }
          to.execute(insert, row);
        });
      }
    });
  });
  return copied;
}

void sync_to_disk(const std::filesystem::path& path) {
  if (::fsync(support::open_file(path, O_RDONLY).get()) != 0) {
    support::throw_system_error(path.string());
  }
}

/// A SQLite file under a name of its own until it is whole.
class UnfinishedBackup {
 public:
  explicit UnfinishedBackup(const std::filesystem::path& file)
      : file_(std::filesystem::absolute(file)),
        path_(fmt::format("{}.{}.partial", file_.string(), support::random_text(6))) {}
  UnfinishedBackup(const UnfinishedBackup&) = delete;
  UnfinishedBackup& operator=(const UnfinishedBackup&) = delete;

  ~UnfinishedBackup() {
    for (const char* suffix : {"", "-wal", "-shm"}) {
      std::error_code ignored;
      std::filesystem::remove(path_ + suffix, ignored);
    }
  }

  Copied fill(Database& from) const {
    const auto to = open_database(path_, copying_patience);
    // Without a log the file alone is the backup, and needs its room only once.
    to->rows("PRAGMA journal_mode = MEMORY");
    return copy_tables(from, *to);
  }

  void finish() const {
    std::filesystem::rename(path_, file_);
    sync_to_disk(file_.parent_path());
  }

 private:
  std::filesystem::path file_;
  std::string path_;
};

void lock_for_migration(Database& database, const std::string& location) {
  if (!database.try_lock()) {
    throw Failure(Reason::conflict,
                  fmt::format("A broker is using {}. Stop it, and its standbys, first.",
                              describe_location(location)));
  }
}

}  // namespace

Copied back_up_ledger(const std::string& from, const std::filesystem::path& file) {
  if (file.empty() || is_postgres_url(file.string())) {
    throw_invalid("file", "A backup is a file. To move the ledger, use `tutti broker migrate`.");
  }
  const std::string name = describe_location(file.string());
  try {
    if (std::filesystem::exists(file)) {
      throw_invalid("file", fmt::format("{} exists. Give the backup a new name.", name));
    }
    if (const auto folder = std::filesystem::absolute(file).parent_path();
        !std::filesystem::is_directory(folder)) {
      throw_invalid("file", fmt::format("There is no folder {}. Make it first.", folder.string()));
    }
    const UnfinishedBackup backup(file);
    Copied copied = backup.fill(*open_existing_ledger(from));
    backup.finish();
    return copied;
  } catch (const std::system_error& error) {
    throw Failure(Reason::storage, fmt::format("The backup has failed: {}.", error.what()));
  }
}

Copied migrate_ledger(const std::string& from, const std::string& to) {
  const std::string new_name = describe_location(to);
  const auto old_ledger = open_existing_ledger(from);
  lock_for_migration(*old_ledger, from);
  const auto new_ledger = open_database(to, copying_patience);
  if (!stored_format(*new_ledger).empty()) {
    throw Failure(Reason::conflict,
                  fmt::format("{} already holds a ledger. Name an empty database.", new_name));
  }
  lock_for_migration(*new_ledger, to);
  Copied copied = copy_tables(*old_ledger, *new_ledger);
  try {
    old_ledger->write([&] { old_ledger->execute("UPDATE lease SET moved_to = $1", {new_name}); });
  } catch (const Failure& failure) {
    throw Failure(Reason::storage,
                  fmt::format("{} now holds the whole ledger, but the old one could not be marked "
                              "as migrated: start no broker on it again. {}",
                              new_name, failure.what()));
  }
  return copied;
}

}  // namespace tutti::brokers
