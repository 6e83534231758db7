#include "actors/power/power_commands.hpp"
#include "actors/site/companion.hpp"
#include "actors/site/instance_commands.hpp"
#include "actors/slurm/slurm_companion.hpp"
#include "actors/work/work_companion.hpp"

namespace tutti::actors {

std::vector<std::unique_ptr<Companion>> make_companions(const CompanionHost& host) {
  std::vector<std::unique_ptr<Companion>> companions;
  companions.push_back(std::make_unique<InstanceCommands>(host));
  if (host.site.config().slurm) {
    companions.push_back(make_slurm_companion(host));
  }
  if (host.site.config().power) {
    companions.push_back(std::make_unique<PowerCommands>(host));
  }
  if (host.site.config().work) {
    companions.push_back(make_work_companion(host));
  }
  return companions;
}

}  // namespace tutti::actors
