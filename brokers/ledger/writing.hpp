#pragma once

#include "brokers/ledger/batch.hpp"

namespace tutti::brokers {

/// Inside a fenced write.
void write_batch(Database& database, const LedgerBatch& batch);

}  // namespace tutti::brokers
