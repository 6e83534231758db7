#pragma once

#include <cstdint>
#include <thread>

#include "protocol/time.hpp"
#include "support/files.hpp"

namespace tutti::round_trips {

/// Passes connections, one at a time, from a port of its own to another on the loopback address,
/// and delays every byte in each direction.
class SlowLink {
 public:
  SlowLink(std::uint16_t target, Millis delay);

  std::uint16_t port() const { return port_; }

 private:
  std::uint16_t port_;
  support::Descriptor listener_;
  std::jthread thread_;
};

}  // namespace tutti::round_trips
