#pragma once

#include <string>

#include "brokers/ledger/queries.hpp"
#include "protocol/work.hpp"

// Reads of work, on any connection to the ledger. A viewer sees only the units that they submitted.

namespace tutti::brokers {

/// Throws `Failure` (not_found).
api::WorkUnit get_work_unit(Database& database, const Viewer& viewer, const std::string& id);

/// These throw `Failure` (invalid) for a wrong `limit`, `cursor` or `batch`, and may go through
/// every unit that the filter lets pass.
api::WorkPage list_work(Database& database, const Viewer& viewer,
                        const api::WorkListParams& params);
api::WorkCounts count_work(Database& database, const Viewer& viewer, const api::WorkFilter& filter);

/// Does not wait. Throws `Failure` (gone) as `events_after` does.
api::WorkEvents work_events_after(Database& database, const Viewer& viewer,
                                  const api::WorkEventsParams& params);

}  // namespace tutti::brokers
