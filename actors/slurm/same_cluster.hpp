#pragma once

#include "sites/site.hpp"

// A site finds its Slurm reservations again only in the same cluster and under the same names.
// Otherwise it would leave them there for good, or take them for another's and make way.

namespace tutti::actors {

/// Has the site remember which slurm.conf it works with.
void note_slurm_conf(sites::Site& site, Now now);

/// Throws a `Failure` if a part stands whose reservation could not be found under `config`.
void refuse_to_strand_slurm_reservations(const sites::SiteConfig& config,
                                         const sites::SiteSnapshot& snapshot, Instant now);

}  // namespace tutti::actors
