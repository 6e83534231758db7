#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <utility>

#include "protocol/ids.hpp"
#include "protocol/packed.hpp"

namespace tutti::sites {

struct PartRecord;

/// The committed parts, by reservation. It reads like a map, but a site may have a million of
/// them, so they are kept packed and every read gives a copy.
class PartTable {
  using Rows = std::map<ReservationId, Packed<PartRecord>>;

 public:
  using Entry = std::pair<ReservationId, PartRecord>;

  class Iterator {
   public:
    explicit Iterator(Rows::const_iterator row) : row_(row) {}

    Entry operator*() const;
    Iterator& operator++() {
      ++row_;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    Rows::const_iterator row_;
  };

  Iterator begin() const { return Iterator(rows_.begin()); }
  Iterator end() const { return Iterator(rows_.end()); }
  std::size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }
  bool contains(const ReservationId& id) const { return rows_.contains(id); }
  std::optional<PartRecord> get(const ReservationId& id) const;

  void insert_or_assign(const ReservationId& id, const PartRecord& part);
  void erase(const ReservationId& id) { rows_.erase(id); }

 private:
  Rows rows_;
};

}  // namespace tutti::sites
