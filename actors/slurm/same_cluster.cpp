#include "actors/slurm/same_cluster.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include "actors/slurm/slurm_command.hpp"
#include "protocol/text.hpp"
#include "sites/slurm/names.hpp"

namespace tutti::actors {
namespace {

constexpr const char* slurm_conf_note = "slurm.conf";

/// Empty if Slurm's commands find it by themselves.
std::string slurm_conf_in_use(const sites::SlurmConfig& config) {
  return slurm_command({}, config).environment["SLURM_CONF"];
}

/// What would have to be put back for the reservation to be found.
std::optional<std::string> changed_setting(const sites::SiteConfig& config,
                                           const sites::SiteSnapshot& snapshot,
                                           const ReservationId& id, const std::string& name) {
  if (!config.slurm) {
    return "its [slurm] table";
  }
  if (sites::slurm::owner_of(config, name) != id) {
    return "its name and its [slurm] prefix as they were";
  }
  const std::string conf = slurm_conf_in_use(*config.slurm);
  const auto noted = snapshot.notes.find(slurm_conf_note);
  if (std::error_code missing; noted == snapshot.notes.end() || noted->second == conf ||
                               std::filesystem::equivalent(noted->second, conf, missing)) {
    return std::nullopt;
  }
  return noted->second.empty() ? "its [slurm] conf and SLURM_CONF unset"
                               : "its [slurm] conf at " + printable(noted->second);
}

}  // namespace

void note_slurm_conf(sites::Site& site, Now now) {
  site.set_note(slurm_conf_note, slurm_conf_in_use(site.config().slurm.value()), now);
}

void refuse_to_strand_slurm_reservations(const sites::SiteConfig& config,
                                         const sites::SiteSnapshot& snapshot, Instant now) {
  for (const auto& [id, part] : snapshot.parts) {
    for (const Placement& placement : part.plan.placements) {
      const auto& name = placement.slurm_reservation;
      if (!name || part.spec.interval.end <= now) {
        continue;
      }
      if (const auto setting = changed_setting(config, snapshot, id, *name)) {
        throw Failure(Reason::invalid,
                      fmt::format("The site still has the Slurm reservation {}. Until its parts "
                                  "have ended, or 'tutti site release' has taken them, keep {}.",
                                  quote(*name), *setting));
      }
    }
  }
}

}  // namespace tutti::actors
