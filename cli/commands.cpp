#include "cli/commands.hpp"

#include <utility>

#include "cli/admin/admin_commands.hpp"
#include "cli/broker/broker_command.hpp"
#include "cli/demo/demo.hpp"
#include "cli/replay/command.hpp"
#include "cli/site/site_command.hpp"
#include "cli/user/user_commands.hpp"

namespace tutti::cli {

Command tutti_command() {
  Command root{
      .name = "tutti",
      .summary = "Reserve nodes on several clusters at once: all of them together, or none",
      .details =
          "Exit status: 0 done, 1 other failure, 2 bad usage or input, 3 does not fit, "
          "4 the broker or a site is out of reach, 5 not allowed.",
      .examples = {"tutti demo", "tutti reserve --nodes 24 --duration 5h --site sdsc --site ncsa",
                   "tutti reserve --help"},
      .options = {{"--version", "", "Show the version"}}};
  const auto add = [&](const char* heading, std::vector<Command> commands) {
    for (Command& command : commands) {
      command.heading = heading;
      root.subcommands.push_back(std::move(command));
    }
  };
  add("Begin", {demo_command()});
  add("Begin", login_commands());
  add("Look before you book", grid_commands());
  add("Book", {reserve_command()});
  add("Book", change_commands());
  add("Use a reservation", reservation_commands());
  add("Use a reservation", event_commands());
  add("Administer", {token_command(), users_command(), usage_command(), audit_command()});

  add("Run a grid", {broker_command(), site_command()});
  add("Plan a grid", {replay_command()});
  return root;
}

}  // namespace tutti::cli
