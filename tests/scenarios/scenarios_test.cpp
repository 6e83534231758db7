#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/fixtures/paths.hpp"
#include "tests/scenarios/script.hpp"

namespace tutti::simulation {
namespace {

std::vector<std::filesystem::path> scenario_files() {
  std::vector<std::filesystem::path> files;
  for (const auto& entry :
       std::filesystem::directory_iterator(fixtures::source_root() / "tests" / "scenarios")) {
    if (entry.path().extension() == ".scenario") {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

class Scenario : public testing::TestWithParam<std::filesystem::path> {};

TEST_P(Scenario, GivesItsTrace) {
  std::ifstream file(GetParam());
  Script script;
  std::string expected;
  std::string actual;
  for (std::string line; std::getline(file, line);) {
    expected += line + "\n";
    if (line.starts_with(' ')) {
      continue;
    }
    actual += line + "\n";
    if (!line.empty() && !line.starts_with('#')) {
      for (const std::string& happening : script.run(line)) {
        actual += "    " + happening + "\n";
      }
    }
  }
  if (std::getenv("TUTTI_REWRITE_SCENARIOS") != nullptr) {
    std::ofstream(GetParam()) << actual;
  }
  EXPECT_EQ(expected, actual);
}

INSTANTIATE_TEST_SUITE_P(Protocol, Scenario, testing::ValuesIn(scenario_files()),
                         [](const auto& each) { return each.param.stem().string(); });

}  // namespace
}  // namespace tutti::simulation
