#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/site_status.hpp"
#include "sites/config.hpp"

// What passes between a site and the driver that switches its nodes.

namespace tutti::sites {

enum class PowerCallId : std::int64_t {};

enum class PowerAction { on, off, force_off, status };

/// Each node must be answered for once, also when the driver fails or runs out of time.
struct PowerCall {
  PowerCallId id{};
  PowerAction action = PowerAction::status;
  NodeNames nodes;
  /// No boot or halt waits for it, so it must not hold up the calls of those.
  bool routine = false;
};

struct PowerResult {
  /// In a few words, such as "exited with status 2".
  std::optional<std::string> failure;
  /// What `status` found.
  PowerState state = PowerState::on;
};

/// For some or all of a call's nodes.
struct PowerAnswer {
  PowerCallId id{};
  NodeNames nodes;
  PowerResult result;
};

}  // namespace tutti::sites
