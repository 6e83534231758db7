#pragma once

#include "actors/runtime/children.hpp"
#include "actors/site/companion.hpp"

namespace tutti::actors {

/// Runs the `create`, `move` and `destroy` commands of the site's resource classes.
class InstanceCommands final : public Companion {
 public:
  explicit InstanceCommands(const CompanionHost& host)
      : site_(host.site), children_(host.mailbox) {}

  void on_effects(const sites::SiteEffects& effects, Now now) override;
  void on_reload(Now /*now*/) override {}

 private:
  sites::Site& site_;
  Children children_;
};

}  // namespace tutti::actors
