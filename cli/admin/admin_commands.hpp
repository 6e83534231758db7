#pragma once

#include <string>
#include <vector>

#include "cli/client/client.hpp"
#include "cli/framework/command.hpp"
#include "protocol/api.hpp"

// What the grid's operator does through the API.

namespace tutti::cli {

Command token_command();
Command users_command();
Command audit_command();

/// `add`, `remove` and `settle`, under `tutti sites`.
std::vector<Command> site_membership_commands();

/// The shell command with which a site's administrator joins the grid.
std::string enrolment_command(const std::string& site, const api::NewToken& token,
                              const Access& access);

}  // namespace tutti::cli
