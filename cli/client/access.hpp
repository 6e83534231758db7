#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "actors/transport/url.hpp"
#include "cli/framework/command.hpp"

namespace tutti::cli {

/// Where the broker is, and who we are to it.
struct Access {
  /// A leader and its standbys, in any order.
  std::vector<actors::transport::Url> brokers;
  /// Empty if none was found.
  std::string token;
  std::optional<std::filesystem::path> ca_file;
};

/// `options`, then --broker, --token-file and --ca-file.
std::vector<Option> with_broker_options(std::vector<Option> options = {});

/// --token-file and --ca-file.
std::vector<Option> with_credential_options(std::vector<Option> options);

/// From the flags and the environment alone. `urls` stands in for TUTTI_BROKER unless empty.
Access given_access(const Arguments& arguments, std::vector<std::string> urls);

/// From the flags, else the environment, else the saved login. A saved token goes only to the hosts
/// that it was saved for. Throws `Failure` (invalid) if no broker is known.
Access find_access(const Arguments& arguments);

}  // namespace tutti::cli
