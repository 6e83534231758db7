#include "sites/store/scribe.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tutti::sites {
namespace {

constexpr Millis pause_after_failed_write{500};
constexpr int lingers_in_leisure = 100;

template <class Table, class Key, class Record>
void set_record(Table& table, std::set<Key>& changed, const Key& key,
                std::optional<Record> record) {
  changed.insert(key);
  if (record) {
    table.insert_or_assign(key, *std::move(record));
  } else {
    table.erase(key);
  }
}

template <class Key, class Record>
std::optional<Record> record_in(const std::map<Key, Record>& table, const Key& key) {
  const auto found = table.find(key);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

std::optional<PartRecord> record_in(const PartTable& table, const ReservationId& id) {
  return table.get(id);
}

template <class Table, class Key>
auto updates_of(const Table& table, const std::set<Key>& changed) {
  std::map<Key, decltype(record_in(table, Key{}))> updates;
  for (const Key& key : changed) {
    updates.emplace_hint(updates.end(), key, record_in(table, key));
  }
  return updates;
}

}  // namespace

Scribe::Scribe(SiteSnapshot records, Millis linger)
    : records_(std::move(records)), linger_(linger) {}

ProgressRecord& Scribe::edit_progress() {
  next().progress = true;
  return records_.progress;
}

NodesRecord& Scribe::edit_nodes() {
  next().nodes = true;
  return records_.nodes;
}

void Scribe::set_part(const ReservationId& id, std::optional<PartRecord> record) {
  set_record(records_.parts, next().parts, id, std::move(record));
}

void Scribe::set_prepared(const ReservationId& id, std::optional<PreparedRecord> record) {
  set_record(records_.prepared, next().prepared, id, std::move(record));
}

void Scribe::set_release(const ReservationId& id, std::optional<ReleaseRecord> record) {
  set_record(records_.releases, next().releases, id, std::move(record));
}

void Scribe::set_handle(const std::string& id, std::optional<HandleRecord> record) {
  set_record(records_.handles, next().handles, id, std::move(record));
}

void Scribe::set_note(const std::string& key, std::optional<std::string> text) {
  set_record(records_.notes, next().notes, key, std::move(text));
}

void Scribe::once_stored(std::function<void()> then) {
  if (next_) {
    next_->haste = std::max(next_->haste, haste_);
  }
  wait({.then = [run = std::move(then)](bool /*ok*/) { run(); }, .outlasts_failure = true});
}

void Scribe::once_tried(std::function<void(bool)> then) {
  if (next_) {
    next_->haste = Haste::utmost;
  }
  wait({.then = std::move(then)});
}

void Scribe::at_leisure(const std::function<void()>& work) {
  const Haste before = std::exchange(haste_, Haste::none);
  work();
  haste_ = before;
}

std::optional<SiteWrite> Scribe::take_write(Monotonic now) {
  if (!next_) {
    return std::nullopt;
  }
  next_->since = next_->since.value_or(now);
  if (under_way_ || (next_->haste != Haste::utmost && now < next_deadline())) {
    return std::nullopt;
  }
  const Batch& batch = under_way_.emplace(std::move(*next_));
  next_.reset();
  return SiteWrite{.progress = batch.progress ? std::optional(records_.progress) : std::nullopt,
                   .nodes = batch.nodes ? std::optional(records_.nodes) : std::nullopt,
                   .parts = updates_of(records_.parts, batch.parts),
                   .prepared = updates_of(records_.prepared, batch.prepared),
                   .releases = updates_of(records_.releases, batch.releases),
                   .handles = updates_of(records_.handles, batch.handles),
                   .notes = updates_of(records_.notes, batch.notes)};
}

void Scribe::on_written(bool ok, Monotonic now) {
  if (!under_way_) {
    return;
  }
  Batch batch = std::move(*under_way_);
  under_way_.reset();
  if (!ok) {
    carry_over(batch, now);
  }
  for (const Waiter& waiter : batch.waiters) {
    waiter.then(ok);
  }
}

std::optional<Monotonic> Scribe::next_deadline() const {
  if (!next_ || under_way_ || !next_->since) {
    return std::nullopt;
  }
  if (next_->failed_before) {
    return *next_->since + pause_after_failed_write;
  }
  return *next_->since + (next_->haste == Haste::none ? lingers_in_leisure : 1) * linger_;
}

Scribe::Batch& Scribe::next() {
  Batch& batch = next_ ? *next_ : next_.emplace(Batch{});
  batch.haste = std::max(batch.haste, haste_);
  return batch;
}

void Scribe::wait(Waiter waiter) {
  if (next_) {
    next_->waiters.push_back(std::move(waiter));
  } else if (under_way_) {
    under_way_->waiters.push_back(std::move(waiter));
  } else {
    waiter.then(true);
  }
}

/// Leaves `failed` with the waiters that are to hear of the failure.
void Scribe::carry_over(Batch& failed, Monotonic now) {
  Batch& batch = next();
  batch.since = now;
  batch.failed_before = true;
  batch.progress = batch.progress || failed.progress;
  batch.nodes = batch.nodes || failed.nodes;
  batch.parts.merge(failed.parts);
  batch.prepared.merge(failed.prepared);
  batch.releases.merge(failed.releases);
  batch.handles.merge(failed.handles);
  batch.notes.merge(failed.notes);
  const auto is_patient = [](const Waiter& waiter) { return waiter.outlasts_failure; };
  std::ranges::copy_if(failed.waiters, std::inserter(batch.waiters, batch.waiters.begin()),
                       is_patient);
  std::erase_if(failed.waiters, is_patient);
}

}  // namespace tutti::sites
