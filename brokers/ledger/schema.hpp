#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "brokers/ledger/database.hpp"

namespace tutti::brokers {

/// The tables of one feature. Its version is the number of steps applied, so a step that has been
/// released is never altered: a change is one more step.
struct SchemaPart {
  std::string_view name;
  /// Each is a statement for `Database::define`.
  std::vector<std::string_view> steps;
};

/// The version of each part, by name.
using Format = std::map<std::string, std::int64_t>;

Format current_format();

/// Empty for an empty database. Throws `Failure` (conflict) for a ledger that a newer Tutti has
/// written, and for a database that holds something else.
Format stored_format(Database& database);

/// Applies the steps that are missing. Inside a write, under the database's lock.
void upgrade_schema(Database& database, const Format& wanted = current_format());

}  // namespace tutti::brokers
