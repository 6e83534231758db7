#include "tests/benchmarks/grid/workload.hpp"

#include <fmt/core.h>

#include "protocol/time_text.hpp"
#include "tests/integration/harness/user.hpp"

namespace tutti::benchmarks {
namespace {

constexpr Count bookings_in_hour = nodes_in_cluster / nodes_in_part * 4 / 5;

}  // namespace

Interval interval_of(Count number) {
  const auto hour = static_cast<int>(number / bookings_in_hour);
  return {harness::hour(hour), harness::hour(hour + 1)};
}

std::string nodes_of(Count number) {
  const Count before = number % bookings_in_hour * nodes_in_part;
  return fmt::format("n[{}-{}]", before + 1, before + nodes_in_part);
}

std::string booking_call(Count number, const harness::Words& sites) {
  const Interval interval = interval_of(number);
  return create_call(sites, nodes_in_part, interval.end - interval.start,
                     fmt::format(R"(,"earliest_start":"{}")", format_rfc3339(interval.start)));
}

std::string call_text(std::string_view method, std::string_view params) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":1,"method":"{}","params":{{{}}}}})", method, params);
}

std::string create_call(const harness::Words& sites, Count nodes_at_each, Duration duration,
                        std::string_view more) {
  std::string choices;
  for (const std::string& site : sites) {
    choices += fmt::format(R"({0}{{"name":"{1}","min":{2},"max":{2}}})", choices.empty() ? "" : ",",
                           site, nodes_at_each);
  }
  return call_text("reservation.create",
                   fmt::format(R"("nodes":{},"duration":{},"sites":[{}]{})",
                               nodes_at_each * std::ssize(sites), duration.count(), choices, more));
}

std::string cancel_call(std::string_view answer) {
  const std::size_t at = answer.find(R"("id":"r-)");
  return call_text("reservation.cancel", answer.substr(at, answer.find(',', at) - at));
}

void add_sites(harness::Grid& grid, harness::Words& names, int count, int nodes) {
  while (std::ssize(names) < count) {
    names.push_back(fmt::format("s{}", names.size() + 1));
    grid.add_site(names.back(), harness::pool_of(fmt::format("n[1-{}]", nodes)));
  }
}

ThreeSites::ThreeSites(const harness::BrokerOptions& options) : grid(options) {
  add_sites(grid, sites, 3, nodes_in_cluster);
}

}  // namespace tutti::benchmarks
