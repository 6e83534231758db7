#pragma once

#include <functional>
#include <string>
#include <thread>

#include "actors/runtime/mailbox.hpp"
#include "sites/work/foreman.hpp"

namespace tutti::actors {

/// Measures this machine's speeds once, and the room in a folder now and then. It has a thread of
/// its own, since the folder may be on a slow disk.
class Gauge {
 public:
  /// `told` runs in the actor's turn.
  Gauge(Mailbox mailbox, std::string folder, std::function<void(sites::work::Abilities)> told);

 private:
  std::jthread thread_;
};

}  // namespace tutti::actors
