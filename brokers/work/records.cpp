#include "brokers/work/records.hpp"

#include <charconv>
#include <utility>

namespace tutti::brokers {
namespace {

UnitId number_after_prefix(std::string_view name, std::string_view prefix) {
  UnitId number = 0;
  if (name.starts_with(prefix)) {
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  }
  return number > 0 && name == std::string(prefix) + std::to_string(number) ? number : 0;
}

}  // namespace

Unit make_unit(UnitId id, BatchPtr batch, const api::WorkSpec& spec) {
  constexpr std::size_t other_fields = 200;
  constexpr std::size_t quotes_and_comma = 3;
  std::size_t bytes = other_fields + spec.name.size();
  for (const std::string& word : spec.command) {
    bytes += word.size() + quotes_and_comma;
  }
  return {.id = id,
          .batch = std::move(batch),
          .demand = Demand::of(spec),
          .bytes = static_cast<Bytes>(bytes)};
}

api::WorkSubmitted to_submitted(const BatchAdded& added) {
  const Batch& batch = *added.batch;
  api::WorkSubmitted submitted{.batch = batch_name(batch.first), .seq = added.seq};
  for (Count index = 0; index < batch.size; ++index) {
    submitted.ids.push_back(unit_name(batch.first + index));
  }
  return submitted;
}

std::string unit_name(UnitId id) { return "w-" + std::to_string(id); }
std::string batch_name(UnitId first) { return "b-" + std::to_string(first); }

UnitId parse_unit_name(std::string_view name) { return number_after_prefix(name, "w-"); }
UnitId parse_batch_name(std::string_view name) { return number_after_prefix(name, "b-"); }

}  // namespace tutti::brokers
