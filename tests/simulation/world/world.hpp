#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/simulation/world/broker_process.hpp"
#include "tests/simulation/world/site_process.hpp"

namespace tutti::simulation {

/// A whole grid in one thread: two brokers on one ledger, and any number of sites.
class World {
 public:
  explicit World(Nature& nature) : stage{.nature = nature} {}

  SiteProcess& add_site(sites::SiteConfig config);
  void start(BrokerProcess& process) { process.start(++runs_); }

  /// Stops both brokers, and puts an older ledger or an empty one in place of theirs.
  void replace_ledger(local::MemoryLedger replacement);

  /// The broker that a newcomer would find. It may be one that does not run.
  BrokerProcess& reachable_broker();

  void run_for(Millis time);

  Stage stage;
  local::MemoryLedger ledger{"first"};
  BrokerProcess broker{stage, "broker", ledger};
  BrokerProcess standby{stage, "standby", ledger};
  std::map<std::string, SiteProcess> sites;
  /// The sites whose calls do not get through.
  std::set<std::string> isolated;

 private:
  std::shared_ptr<Link> dial(SiteProcess& site);

  std::int64_t runs_ = 0;
  std::int64_t links_ = 0;
};

}  // namespace tutti::simulation
