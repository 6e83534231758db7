#pragma once

#include "sites/config.hpp"
#include "support/process.hpp"

namespace tutti::actors {

/// One of Slurm's own programs, set up to reach the site's Slurm within its time limit.
support::Command slurm_command(sites::Argv argv, const sites::SlurmConfig& config);

}  // namespace tutti::actors
