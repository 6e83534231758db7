#include "brokers/ledger/lease.hpp"

#include <fmt/core.h>

#include "brokers/ledger/schema.hpp"
#include "support/random.hpp"

namespace tutti::brokers {
namespace {

constexpr std::size_t incarnation_length = 12;

/// Never 0, and exact in any reader of JSON.
std::int64_t random_run() {
  return 1 + static_cast<std::int64_t>(support::random_below(std::uint64_t{1} << 52));
}

}  // namespace

wire::Term begin_term(Database& database) {
  wire::Term term{.run = random_run()};
  database.write([&] {
    upgrade_schema(database);
    database.execute(
        "INSERT INTO lease SELECT $1, 0, 0, 0, 0, '' WHERE NOT EXISTS (SELECT 1 FROM lease)",
        {support::random_text(incarnation_length)});
    database.execute("UPDATE lease SET epoch = epoch + 1, run = $1, writer = $1, beats = beats + 1",
                     {term.run});
    refuse_if_moved(database);
    const Row row = database.rows("SELECT incarnation, epoch FROM lease").front();
    term.incarnation = row[0].text();
    term.epoch = row[1].integer();
  });
  return term;
}

void fence(Database& database, const wire::Term& term) {
  // Only a standby counts the beats, and SQLite writes no page for a row that stays as it was.
  database.execute("UPDATE lease SET writer = $1, beats = beats + $2",
                   {term.run, std::int64_t{database.remote() ? 1 : 0}});
}

void refuse_if_moved(Database& database) {
  if (const auto row = database.first_row("SELECT moved_to FROM lease WHERE moved_to <> ''")) {
    throw Failure(Reason::conflict,
                  fmt::format("This ledger has been migrated to {}. Name that one with --ledger.",
                              (*row)[0].text()));
  }
}

bool Contender::try_to_lead(Database& database, Monotonic now) {
  if (database.try_lock()) {
    return true;
  }
  const std::optional<Pulse> pulse = feel(database);
  if (pulse != last_pulse_) {
    last_pulse_ = pulse;
    since_ = now;
  } else if (pulse && now - since_ >= lease_) {
    // This also frees the rows that a leader frozen in the middle of a write has locked.
    database.evict(pulse->holder);
  }
  return false;
}

std::optional<Contender::Pulse> Contender::feel(Database& database) {
  const auto holder = database.lock_holder();
  // Without tables, the holder is making them or migrating into them, which may take long.
  if (stored_format(database).empty() || !holder) {
    return std::nullopt;
  }
  const auto row = database.first_row("SELECT beats FROM lease");
  return Pulse{.holder = *holder, .beats = row ? (*row)[0].integer() : 0};
}

}  // namespace tutti::brokers
