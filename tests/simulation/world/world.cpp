#include "tests/simulation/world/world.hpp"

#include <utility>

#include "protocol/invariant.hpp"

namespace tutti::simulation {

SiteProcess& World::add_site(sites::SiteConfig config) {
  const std::string name = config.name;
  const auto dial_out = [this](SiteProcess& site) { return dial(site); };
  return sites.try_emplace(name, stage, std::move(config), dial_out).first->second;
}

void World::replace_ledger(local::MemoryLedger replacement) {
  broker.crash();
  standby.crash();
  ledger = std::move(replacement);
}

BrokerProcess& World::reachable_broker() {
  const bool both_run = broker.coordinator() != nullptr && standby.coordinator() != nullptr;
  const bool misled = both_run && stage.nature.misleads_dialling();
  return standby.leads() != misled ? standby : broker;
}

void World::run_for(Millis time) {
  constexpr int most_steps = 1'000'000;
  const Monotonic limit = stage.scheduler.now() + time;
  for (int steps = 0; stage.scheduler.step(limit); ++steps) {
    invariant(steps < most_steps, "the grid comes to rest");
  }
}

std::shared_ptr<Link> World::dial(SiteProcess& site) {
  BrokerProcess& found = reachable_broker();
  if (found.coordinator() == nullptr || isolated.contains(site.name())) {
    return nullptr;
  }
  auto link = std::make_shared<Link>(stage, static_cast<brokers::LinkId>(++links_), found, site);
  found.accept(link);
  return link;
}

}  // namespace tutti::simulation
