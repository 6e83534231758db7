#include "tests/integration/harness/standbys.hpp"

#include <algorithm>

namespace tutti::harness {

Broker& GridWithStandby::leader() {
  const auto leads = [&](const Broker* broker) {
    try {
      broker->connect(grid.token("admin")).call("site.list");
      return true;
    } catch (const Failure&) {
      return false;
    }
  };
  auto found = brokers.end();
  wait_until("a broker leads",
             [&] { return (found = std::ranges::find_if(brokers, leads)) != brokers.end(); });
  return **found;
}

}  // namespace tutti::harness
