#pragma once

#include <string>
#include <string_view>

#include "protocol/work.hpp"
#include "sites/config.hpp"
#include "sites/work/berths.hpp"
#include "support/process.hpp"

// Every launcher starts the same few lines of shell on the node, the keeper, so a node needs no
// Tutti. The keeper makes the folder, and runs its own arguments as the command. Its input is a
// lifeline: each line names a signal for the process group, and the end of it kills the group.
// So no command outlives its agent, however that ends.

namespace tutti::sites::work {

/// For a unit that has been vetted. Its output is the command's. Its errors are too in a run, and
/// otherwise are for `read_ending`.
support::Command launch_command(const api::WorkAssignment& unit, const Place& place,
                                const Berth& berth, const SiteConfig& config, Instant now);

/// Where each command gets its folder, on its node.
std::string work_directory(const WorkConfig& work);

struct Ending {
  enum class Kind { exited, never_began, cut_off };

  Kind kind = Kind::exited;
  /// What the launcher said, unless the command exited.
  std::string trouble;
};

/// Tells the command's own exit from a launcher's failure, which may have the same status.
Ending read_ending(const api::WorkAssignment& unit, const support::Outcome& outcome);

}  // namespace tutti::sites::work
