#pragma once

#include "actors/site/settings.hpp"

namespace tutti::actors::agent {

/// Runs a site agent until it is told to stop, and gives the exit status. Throws `Failure` if it
/// cannot start.
int run_agent(const AgentOptions& options);

}  // namespace tutti::actors::agent
