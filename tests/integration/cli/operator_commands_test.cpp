#include <filesystem>
#include <string>
#include <utility>

#include "tests/fixtures/paths.hpp"
#include "tests/integration/cli/commands.hpp"

namespace tutti::harness {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class OperatorCommands : public CommandsTest {
 protected:
  OperatorCommands() : CommandsTest({.tls = true}) {}

  std::string authority() { return grid.broker().certificate().value().chain_file; }

  /// With no broker, token or authority but those of the saved login.
  support::Outcome at_home(const Words& words, std::string input = {}) {
    support::Command command = tutti_invocation(words);
    command.environment["XDG_CONFIG_HOME"] = grid.folder() / "home";
    command.input = std::move(input);
    return support::run(std::move(command));
  }
};

TEST_F(OperatorCommands, ALoginIsTriedSavedUsedAndRevoked) {
  const std::string url = "wss://" + grid.broker().url().address.text();
  const std::string token = output("admin", {"token", "create", "ada", "--consumers", "bio"});
  const auto saved = grid.folder() / "home/tutti/login.json";
  EXPECT_EQ(at_home({"list"}).exit_code, 2);
  EXPECT_THAT(at_home({"login", url}, token).errors, HasSubstr("certificate"));
  EXPECT_EQ(at_home({"login", url, "--ca-file", authority()}, "wrong\n").exit_code, 5);
  EXPECT_FALSE(std::filesystem::exists(saved));

  EXPECT_EQ(at_home({"login", url, "--ca-file", authority()}, token).exit_code, 0);
  EXPECT_EQ(std::filesystem::status(saved).permissions(), std::filesystem::perms{0600});
  EXPECT_THAT(at_home({"whoami"}).output, AllOf(HasSubstr("You are ada"), HasSubstr("charge bio")));
  const Words as_admin{"whoami", "--broker", url, "--token-file",
                       grid.broker().state_folder() / "admin.token"};
  EXPECT_THAT(at_home(as_admin).output, HasSubstr("You are admin"));
  EXPECT_THAT(output("admin", {"token", "list"}), ContainsRegex("ada +user +bio"));

  output("admin", {"token", "revoke", "--name", "ada"});
  EXPECT_EQ(at_home({"whoami"}).exit_code, 5);
  EXPECT_EQ(at_home({"logout"}).exit_code, 0);
  EXPECT_FALSE(std::filesystem::exists(saved));
}

TEST_F(OperatorCommands, ASiteJoinsByThePrintedCommandAndLeavesAsDoesAUser) {
  support::Command pasted = tutti_invocation({});
  pasted.argv = {"/bin/sh", "-c",
                 output("admin", {"sites", "add", "lab", "--ca-file", authority()})};
  pasted.argv[2].replace(pasted.argv[2].size() - 1, 1, " --state state");
  pasted.argv[2].insert(0, "exec env ");
  pasted.folder = grid.folder().path();
  pasted.environment["PATH"] = fixtures::tutti_program().parent_path().string() + ":/usr/bin:/bin";
  Daemon agent("the pasted command", pasted);
  agent.start();
  wait_until("the site is online", [&] { return grid.is_online("lab"); });

  const std::string first = reserve("ada", {"--nodes", "1", "--duration", "1h", "--at", at(0)});
  const std::string second = reserve("grace", {"--nodes", "1", "--duration", "1h", "--at", at(1)});
  EXPECT_THAT(output("admin", {"users", "remove", "grace"}), HasSubstr("Cancelled  " + second));
  EXPECT_THAT(output("admin", {"users"}), ContainsRegex("grace +removed"));
  EXPECT_THAT(output("admin", {"sites", "settle", "lab"}), HasSubstr("in step"));

  const support::Outcome refused = grid.tutti("admin", {"sites", "remove", "lab"});
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.errors, HasSubstr("In the way: " + first));
  EXPECT_THAT(output("admin", {"sites", "remove", "lab", "--force"}),
              HasSubstr("Cancelled  " + first));
  EXPECT_THAT(output("admin", {"audit"}), ContainsRegex("admin +site.remove +lab"));
}

}  // namespace
}  // namespace tutti::harness
