#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "tests/benchmarks/table.hpp"
#include "tests/integration/harness/grid.hpp"
#include "tests/integration/harness/work_folder.hpp"

// How far apart `tutti run` starts a command at three sites. The command prints the time.

namespace tutti::benchmarks {
namespace {

constexpr int starting_sites = 3;

double spread_of(const std::string& printed) {
  std::istringstream lines(printed);
  std::vector<double> times;
  for (double time = 0; lines >> time;) {
    times.push_back(time);
  }
  if (times.size() != starting_sites) {
    throw std::runtime_error("Not every command started: " + printed);
  }
  return std::ranges::max(times) - std::ranges::min(times);
}

void time_starts(int rounds) {
  const harness::WorkFolder folder;
  harness::Grid grid;
  for (const char* name : {"a", "b", "c"}) {
    grid.add_site(name, harness::pool_of("n1") + folder.tables());
  }
  const std::string id = harness::text_of(
      grid.client("ada").call("reservation.create", {{"nodes", 3}, {"duration", 3'600}}).at("id"));
  Samples run;
  Samples floor;
  for (int round = 0; round < rounds; ++round) {
    run.add(
        spread_of(grid.tutti("ada", {"run", id, "--no-labels", "--", "date", "+%s.%N"}).output));
    std::list<support::Process> forked;
    std::string printed;
    while (forked.size() < starting_sites) {
      forked.emplace_back(support::Command{.argv = {"date", "+%s.%N"}});
    }
    for (const support::Process& process : forked) {
      printed += process.wait().output;
    }
    floor.add(spread_of(printed));
  }
  for (const auto& [name, percent] : {std::pair{"median", 50U}, {"worst", 100U}}) {
    const double spread = run.percentile(percent);
    print_row({fmt::format("`tutti run` at 3 sites, first start to last, {} of {}", name, rounds),
               time_text(spread), time_text(floor.percentile(percent)) + " for 3 forks",
               times_text(spread / floor.percentile(percent)), "100 ms", spread <= 0.1});
  }
}

}  // namespace
}  // namespace tutti::benchmarks

int main(int argc, char** argv) {
  const bool quick = argc == 2 && std::string_view(argv[1]) == "--quick";
  if (argc > 1 && !quick) {
    fmt::print(stderr, "usage: start_benchmark [--quick]\n");
    return 2;
  }
  tutti::benchmarks::time_starts(quick ? 1 : 100);
}
