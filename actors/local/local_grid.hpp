#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/local/memory_ledger.hpp"
#include "actors/local/negotiations.hpp"
#include "brokers/commit/coordinator.hpp"
#include "sites/site.hpp"

namespace tutti::local {

/// The real coordinator, negotiations and sites in one thread, on a clock that only the caller
/// moves. Messages and writes take no time, and nothing fails.
class LocalGrid {
 public:
  /// For a companion of the sites, such as power saving. It may call the site.
  using SiteWatcher = std::function<void(sites::Site&, const sites::SiteEffects&)>;

  /// Every site is online when this returns.
  LocalGrid(std::vector<sites::SiteConfig> configs, Instant start, SiteWatcher watcher = {});

  /// Carries the command out to its end, at the sites too.
  brokers::Reply call(const brokers::Caller& caller, brokers::Command command);

  /// Moves the clock in one jump, and does all that has fallen due.
  void advance_to(Instant instant);

  /// Carries out what follows from a direct call to a site.
  void settle();

  Now now() const { return now_; }
  sites::Site& site(const std::string& name);

 private:
  struct LinkedSite {
    std::unique_ptr<sites::Site> site;
    /// It has been called since its effects were last taken.
    bool stirred = true;
  };

  bool serve_broker();
  bool serve_site(std::size_t index);

  Now now_;
  SiteWatcher watcher_;
  MemoryLedger ledger_{"local"};
  brokers::Coordinator coordinator_;
  Negotiations negotiations_;
  /// A site's index is the number of its link.
  std::vector<LinkedSite> sites_;
  std::optional<brokers::Reply> reply_;
};

}  // namespace tutti::local
