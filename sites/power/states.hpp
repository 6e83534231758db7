#pragma once

#include "protocol/site_status.hpp"
#include "sites/calendar/node_set.hpp"

namespace tutti::sites::power {

/// A node that is in none of these is on. None is in two.
struct States {
  NodeSet off;
  NodeSet booting;
  NodeSet halting;
  /// The driver has yet to answer for them for the first time.
  NodeSet unread;

  NodeSet not_on() const { return off | booting | halting | unread; }

  /// A node that is unread shows as booting: it is of no use yet, and should be soon.
  PowerState of(NodeId node) const {
    if (off.contains(node)) {
      return PowerState::off;
    }
    if (halting.contains(node)) {
      return PowerState::halting;
    }
    return booting.contains(node) || unread.contains(node) ? PowerState::booting : PowerState::on;
  }
};

}  // namespace tutti::sites::power
