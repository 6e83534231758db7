#pragma once

#include <cstdint>
#include <optional>

#include "brokers/ledger/database.hpp"
#include "protocol/wire.hpp"

// Two things decide who leads. The database's lock says who may try, and shows at once that its
// holder has died. The lease row is what safety rests on: every write and every take-over begins by
// updating it, so they happen one after another, and a write of an earlier term fails.

namespace tutti::brokers {

/// Creates or upgrades the tables, and raises the epoch. Waits for any commit still under way, so
/// what is read afterwards shows its outcome. Throws `Failure` (conflict) for a ledger that this
/// program must not use.
wire::Term begin_term(Database& database);

/// The first statement of each write. It also renews the lease.
void fence(Database& database, const wire::Term& term);

/// Throws `Failure` (conflict) if the ledger has been migrated.
void refuse_if_moved(Database& database);

/// Waits for the database's lock, and takes it from a holder who has stopped renewing the lease.
/// It compares no clocks: only the contender's own measures the silence.
class Contender {
 public:
  explicit Contender(Millis lease) : lease_(lease) {}

  /// True once this connection has the lock.
  bool try_to_lead(Database& database, Monotonic now);

 private:
  struct Pulse {
    std::int64_t holder = 0;
    std::int64_t beats = 0;

    bool operator==(const Pulse&) const = default;
  };

  static std::optional<Pulse> feel(Database& database);

  Millis lease_;
  std::optional<Pulse> last_pulse_;
  Monotonic since_{};
};

}  // namespace tutti::brokers
