#include "actors/slurm/slurm_command.hpp"

#include <cstdlib>
#include <utility>

#include "sites/slurm/listings.hpp"

namespace tutti::actors {

support::Command slurm_command(sites::Argv argv, const sites::SlurmConfig& config) {
  constexpr std::size_t longest_listing = std::size_t{256} << 20;
  // Nothing else is inherited: a variable such as SQUEUE_USERS would silently hide jobs.
  support::Command command{.argv = std::move(argv),
                           .environment = sites::slurm::command_environment(config),
                           .inherit_environment = false,
                           .output_limit = longest_listing,
                           .time_limit = config.timeout};
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER"}) {
    if (const char* value = std::getenv(name)) {
      command.environment.emplace(name, value);
    }
  }
  return command;
}

}  // namespace tutti::actors
