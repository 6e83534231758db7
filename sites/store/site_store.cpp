#include "sites/store/site_store.hpp"

#include <fmt/format.h>

#include "protocol/json_codec.hpp"
#include "protocol/text.hpp"
#include "support/sqlite.hpp"

namespace tutti::sites {
namespace {

constexpr std::int64_t store_format = 1;

// The site reads everything once and then only writes, so nothing needs a column of its own.
// The parts have a table to themselves: beside them, the few records that come and go with every
// booking would have SQLite balance and write several pages each time.
constexpr const char* store_schema = R"(
  CREATE TABLE records (
    kind TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (kind, key)
  ) WITHOUT ROWID;
  CREATE TABLE parts (
    kind TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (kind, key)
  ) WITHOUT ROWID;
)";

/// Puts the name of the kind's table into the statement.
std::string for_table_of(std::string_view kind, fmt::format_string<std::string_view> statement) {
  return fmt::format(statement, std::string_view(kind == "part" ? "parts" : "records"));
}

/// Calls `visit(kind, member)` for each member of a `SiteSnapshot` or a `SiteWrite`.
template <class Records, class Visit>
void for_each_kind(Records& records, Visit visit) {
  visit("progress", records.progress);
  visit("nodes", records.nodes);
  visit("part", records.parts);
  visit("prepared", records.prepared);
  visit("release", records.releases);
  visit("handle", records.handles);
  visit("note", records.notes);
}

std::string_view key_text(const std::string& key) { return key; }
std::string_view key_text(const ReservationId& key) { return key.text; }

template <class Record>
void load_row(std::string_view /*key*/, std::string_view text, Record& only) {
  only = from_compact_text<Record>(text);
}

template <class Key, class Record>
void load_row(std::string_view key, std::string_view text, std::map<Key, Record>& table) {
  table.emplace_hint(table.end(), Key{std::string(key)}, from_compact_text<Record>(text));
}

void load_row(std::string_view key, std::string_view text, PartTable& table) {
  table.insert_or_assign({std::string(key)}, from_compact_text<PartRecord>(text));
}

template <class Record>
void put_row(support::Sqlite& sqlite, std::string_view kind, std::string_view key,
             const Record& record) {
  sqlite.execute(for_table_of(kind, "INSERT OR REPLACE INTO {} VALUES (?, ?, ?)"), kind, key,
                 to_compact_text(record));
}

template <class Record>
void write_rows(support::Sqlite& sqlite, std::string_view kind, const std::optional<Record>& only) {
  if (only) {
    put_row(sqlite, kind, "-", *only);
  }
}

template <class Key, class Record>
void write_rows(support::Sqlite& sqlite, std::string_view kind,
                const Updates<Key, Record>& updates) {
  for (const auto& [key, record] : updates) {
    if (record) {
      put_row(sqlite, kind, key_text(key), *record);
    } else {
      sqlite.execute(for_table_of(kind, "DELETE FROM {} WHERE kind = ? AND key = ?"), kind,
                     key_text(key));
    }
  }
}

template <class Body>
auto as_storage_failure(Body body) {
  try {
    return body();
  } catch (const support::SqliteError& error) {
    throw Failure(Reason::storage, error.what());
  }
}

}  // namespace

struct SiteStore::Connection {
  explicit Connection(const std::filesystem::path& path) : file(path), sqlite(path) {
    sqlite.require_format(store_format, store_schema);
  }

  template <class Target>
  void load(std::string_view kind, Target& target) {
    auto rows = sqlite.query(
        for_table_of(kind, "SELECT key, json FROM {} WHERE kind = ? ORDER BY key"), kind);
    while (rows.next()) {
      try {
        load_row(rows.text(0), rows.text(1), target);
      } catch (const Failure& failure) {
        throw Failure(Reason::storage,
                      fmt::format("{}: the {} record {} is damaged. Restore the file, or remove it "
                                  "and let the broker book the parts again. {}",
                                  file.string(), kind, quote(rows.text(0)), failure.what()));
      }
    }
  }

  std::filesystem::path file;
  support::Sqlite sqlite;
};

SiteStore::SiteStore(const std::filesystem::path& file)
    : connection_(as_storage_failure([&] { return std::make_unique<Connection>(file); })) {}

SiteStore::~SiteStore() = default;

SiteSnapshot SiteStore::load() {
  SiteSnapshot snapshot;
  as_storage_failure([&] {
    for_each_kind(snapshot,
                  [&](std::string_view kind, auto& target) { connection_->load(kind, target); });
  });
  return snapshot;
}

void SiteStore::write(const SiteWrite& write) {
  support::Sqlite& sqlite = connection_->sqlite;
  as_storage_failure([&] {
    sqlite.transaction([&] {
      for_each_kind(write, [&](std::string_view kind, const auto& updates) {
        write_rows(sqlite, kind, updates);
      });
    });
  });
}

}  // namespace tutti::sites
