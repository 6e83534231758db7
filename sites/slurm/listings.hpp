#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sites/slurm/cluster.hpp"

// Asking Slurm what it has. The parsers throw `Failure` for output that they do not understand:
// to pass over a line could hide a job or a reservation.

namespace tutti::sites::slurm {

enum class Listing { nodes, jobs, reservations };

Argv listing_command(Listing listing);

/// What every command needs in its environment. Times are then seconds since 1970, in any zone.
std::map<std::string, std::string> command_environment(const SlurmConfig& config);

std::vector<ListedNode> parse_nodes(std::string_view output);
std::vector<RunningJob> parse_jobs(std::string_view output);
std::vector<SlurmReservation> parse_reservations(std::string_view output);

}  // namespace tutti::sites::slurm
