#pragma once

#include <vector>

#include "sites/parts/outside.hpp"
#include "sites/slurm/cluster.hpp"

// Which Slurm reservations a part needs.

namespace tutti::sites::slurm {

/// The part's own reservation first, then any stopgaps. None once the part is gone or has ended.
///
/// While a change is undecided, Slurm must keep the nodes of both versions, and it refuses any
/// overlap. If the new version only adds, the reservation is widened in place. Otherwise it stays,
/// and up to three stopgaps around it keep the rest. Nothing records how to undo either: the wish
/// that follows an abort gives the old shape again.
std::vector<SlurmReservation> wanted_shapes(const OutsideWish& wish, const SiteConfig& config,
                                            Instant now);

/// What the prepared version needs from now on that the current one does not have. No names.
std::vector<SlurmReservation> additions(const OutsideWish& wish, Instant now);

}  // namespace tutti::sites::slurm
