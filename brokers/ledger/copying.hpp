#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

// Both take the locations of `open_database`, and throw `Failure`. A copy is whole or absent.

namespace tutti::brokers {

/// The rows of each table.
using Copied = std::map<std::string, std::int64_t>;

/// Writes one moment of a ledger, which may be in use, to a new SQLite file.
Copied back_up_ledger(const std::string& from, const std::filesystem::path& file);

/// Copies a ledger that no broker is using into an empty database, and marks the old one so that
/// no broker takes it up again. Incarnation and outboxes move too, so the sites notice nothing.
Copied migrate_ledger(const std::string& from, const std::string& to);

}  // namespace tutti::brokers
