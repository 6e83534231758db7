#pragma once

#include <memory>

#include "actors/site/companion.hpp"

namespace tutti::actors {

/// Runs Slurm's commands for a `sites::slurm::Keeper`, and passes word between it and the site.
std::unique_ptr<Companion> make_slurm_companion(const CompanionHost& host);

}  // namespace tutti::actors
