#include "brokers/ledger/pruning.hpp"

#include <fmt/core.h>

#include "brokers/ledger/rows.hpp"
#include "brokers/ledger/usage.hpp"

namespace tutti::brokers {
namespace {

constexpr std::int64_t entries_pruned_at_once = 1'000;
constexpr std::int64_t bookings_pruned_at_once = 200;

/// A log loses only its head, so that what is left has no gaps even if the clock has jumped.
template <class Rule>
std::optional<std::int64_t> expired_head(Database& database, const char* table,
                                         const Rule& may_go) {
  std::optional<std::int64_t> through;
  for (const Row& row :
       database.rows(fmt::format("SELECT seq, moment FROM {} ORDER BY seq LIMIT $1", table),
                     {entries_pruned_at_once})) {
    if (!may_go(row[0].integer(), row[1].instant())) {
      break;
    }
    through = row[0].integer();
  }
  return through;
}

}  // namespace

Expired find_expired(Database& database, const Retention& retention, Instant now) {
  Expired expired;
  const std::int64_t last = last_event_seq(database);
  const std::int64_t notified =
      retention.wait_for_notify ? read_mark(database, notified_mark).value_or(0) : last;
  expired.events_through = expired_head(database, "events", [&](std::int64_t seq, Instant time) {
    return seq <= last - retention.max_events || (time < now - retention.events && seq <= notified);
  });
  // The newest entry stays, since the next takes its number from it.
  const auto newest = database.rows("SELECT COALESCE(MAX(seq), 0) FROM audit")[0][0].integer();
  expired.audit_through = expired_head(database, "audit", [&](std::int64_t seq, Instant time) {
    return time < now - retention.audit && seq < newest;
  });
  database.query("SELECT body FROM bookings WHERE ended > 0 AND ended < $1 ORDER BY ended LIMIT $2",
                 {now - retention.reservations, bookings_pruned_at_once}, [&](const Row& row) {
                   expired.bookings.push_back(booking_from_body(row[0].text()));
                 });
  return expired;
}

void delete_expired(Database& database, const Expired& expired) {
  if (expired.events_through) {
    database.execute("DELETE FROM events WHERE seq <= $1", {*expired.events_through});
    write_mark(database, pruned_events_mark, *expired.events_through);
  }
  if (expired.audit_through) {
    database.execute("DELETE FROM audit WHERE seq <= $1", {*expired.audit_through});
  }
  keep_usage_of_pruned(database, expired.bookings);
  for (const BookingPtr& booking : expired.bookings) {
    const Row id{booking->id.text};
    database.execute("DELETE FROM bookings WHERE id = $1", id);
    database.execute("DELETE FROM members WHERE id = $1", id);
    database.execute("DELETE FROM request_keys WHERE id = $1", id);
  }
}

}  // namespace tutti::brokers
