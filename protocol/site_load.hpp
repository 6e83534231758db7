#pragma once

#include "protocol/ids.hpp"

namespace tutti {

/// The result of a `Query` for "site.load": what the broker's metrics show, at any size of site.
struct SiteLoad {
  Count holds = 0;
  Count slots = 0;
  Count free_slots = 0;
  Count nodes_down = 0;
  Count nodes_off = 0;
};
BOOST_DESCRIBE_STRUCT(SiteLoad, (), (holds, slots, free_slots, nodes_down, nodes_off))

}  // namespace tutti
