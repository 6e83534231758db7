#pragma once

#include <string>
#include <vector>

#include "protocol/work.hpp"
#include "tests/unit/brokers/ledger/ledger_fixture.hpp"

namespace tutti::brokers::work_tests {

/// Seconds after the start of `ledger_tests::booking`.
inline Now at(std::int64_t seconds) {
  return {ledger_tests::hour(1) + Duration{seconds}, Monotonic{Duration{1'000'000 + seconds}}};
}

/// Node c1, which does one operation a second and has 100 bytes free.
inline api::WorkRequest host(double high_water_seconds = 1e6) {
  return {.host = "c1",
          .flops_per_second = 1,
          .iops_per_second = 1,
          .disk_free = 100,
          .high_water_seconds = high_water_seconds,
          .polls = true};
}

/// On that node.
inline api::WorkSpec lasting(double seconds, Bytes disk = 0) {
  return {.command = {"sleep", "; touch x $(id)"}, .flops = seconds, .disk = disk};
}

template <class Units>
std::vector<std::string> ids_of(const Units& units) {
  std::vector<std::string> ids;
  ids.reserve(units.size());
  for (const auto& unit : units) {
    ids.push_back(unit.id);
  }
  return ids;
}

}  // namespace tutti::brokers::work_tests
