#include <fmt/core.h>
#include <gmock/gmock.h>

#include <regex>

#include "support/files.hpp"
#include "tests/fixtures/paths.hpp"
#include "tests/integration/slurm/slurm_grid.hpp"

namespace tutti::slurm_tests {
namespace {

/// The guide's first section as one script: each sample is saved as site.toml, and each command is
/// run. The agent is left running in the background until the script ends.
std::string script_of_guide(const std::string& guide) {
  const std::string section = guide.substr(0, guide.find("\n## Rights"));
  const std::regex block("```(sh|toml)\n([^`]*)```");
  std::string script;
  for (std::sregex_iterator at(section.begin(), section.end(), block), end; at != end; ++at) {
    script += (*at)[1] == "sh" ? at->str(2) : "cat > site.toml <<'END'\n" + at->str(2) + "END\n";
  }
  return std::regex_replace(script, std::regex("tutti site run.*"), R"($& --state state &
trap 'kill $$!; wait' EXIT
until tutti sites | grep -q 'sdsc *online'; do kill -0 $$!; sleep 0.1; done
TUTTI_TOKEN=$$ADA)");
}

TEST(SlurmGuide, LeadsFromNothingToAFirstBooking) {
  const fixtures::SlurmCluster slurm;
  harness::Grid grid;
  std::string script =
      script_of_guide(support::read_file(fixtures::source_root() / "docs/slurm.md"));
  script = std::regex_replace(script, std::regex("wss://broker.example.org:7420"),
                              grid.broker().url().text());
  script = std::regex_replace(script, std::regex("alovelace"), fixtures::SlurmCluster::account());

  support::Command shell = grid.tutti_as("admin", {});
  shell.argv = {"/bin/sh", "-ec", script};
  shell.folder = grid.folder().path();
  shell.time_limit = harness::patience;
  shell.environment["PATH"] = fmt::format("{}:{}", fixtures::tutti_program().parent_path().string(),
                                          slurm.command({}).environment["PATH"]);
  shell.environment["SLURM_CONF"] = slurm.conf();
  shell.environment["ADA"] = grid.token("ada");
  const support::Outcome outcome = support::run(shell);

  ASSERT_TRUE(outcome.ok()) << script << outcome.errors;
  const Shown shown = slurm.reservations();
  ASSERT_EQ(shown.size(), 1U);
  EXPECT_EQ(shown.begin()->second.nodes, "n[1-2]");
  EXPECT_THAT(outcome.output, testing::HasSubstr("sbatch --reservation=" + shown.begin()->first));
}

}  // namespace
}  // namespace tutti::slurm_tests
