#include "sites/store/part_table.hpp"

#include "protocol/packing.hpp"
#include "sites/store/records.hpp"

namespace tutti::sites {

PartTable::Entry PartTable::Iterator::operator*() const {
  return {row_->first, unpack(row_->second)};
}

std::optional<PartRecord> PartTable::get(const ReservationId& id) const {
  const auto row = rows_.find(id);
  return row == rows_.end() ? std::nullopt : std::optional(unpack(row->second));
}

void PartTable::insert_or_assign(const ReservationId& id, const PartRecord& part) {
  // A store is loaded in order.
  rows_.insert_or_assign(rows_.end(), id, pack(part));
}

}  // namespace tutti::sites
