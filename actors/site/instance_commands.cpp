#include "actors/site/instance_commands.hpp"

namespace tutti::actors {

void InstanceCommands::on_effects(const sites::SiteEffects& effects, Now /*now*/) {
  for (const sites::InstanceCommand& command : effects.commands) {
    children_.run({.argv = command.argv,
                   .environment = command.environment,
                   .output_limit = 65'536,
                   .time_limit = command.timeout},
                  [this, id = command.id](const support::Outcome& outcome) {
                    site_.on_command_done(
                        id, outcome.ok() ? std::nullopt : std::optional(outcome.describe()),
                        read_clocks());
                  });
  }
}

}  // namespace tutti::actors
