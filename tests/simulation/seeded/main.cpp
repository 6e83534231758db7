#include <CLI/CLI.hpp>
#include <iostream>

#include "tests/simulation/seeded/episode.hpp"

int main(int argc, char** argv) try {
  std::uint64_t first = 1;
  std::uint64_t count = 1;
  bool trace = false;
  CLI::App app("Runs the real broker and site logic through random faults, one grid a seed.");
  app.add_option("--seed", first, "The first seed");
  app.add_option("--count", count, "How many seeds");
  app.add_flag("--trace", trace, "Print every message and write");
  CLI11_PARSE(app, argc, argv);

  tutti::simulation::Tally tally;
  std::uint64_t failures = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    if (const auto broken =
            tutti::simulation::run_episode(seed, tally, trace ? &std::cout : nullptr)) {
      ++failures;
      std::cout << "FAILED: " << *broken << "; replay with --seed " << seed << " --trace"
                << std::endl;
    }
  }
  for (const auto& [what, times] : tally) {
    std::cout << what << ": " << times << '\n';
  }
  std::cout << count - failures << " of " << count << " seeds passed\n";
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
