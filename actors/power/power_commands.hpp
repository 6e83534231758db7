#pragma once

#include "actors/runtime/children.hpp"
#include "actors/site/companion.hpp"

namespace tutti::actors {

/// Runs the programs that switch the site's nodes and ask about them.
class PowerCommands final : public Companion {
 public:
  explicit PowerCommands(const CompanionHost& host)
      : site_(host.site), urgent_(host.mailbox, 64), routine_(host.mailbox, 16) {}

  void on_effects(const sites::SiteEffects& effects, Now now) override;
  void on_reload(Now /*now*/) override {}

 private:
  sites::Site& site_;
  /// Apart, so that no boot waits behind a survey of silent nodes.
  Children urgent_;
  Children routine_;
};

}  // namespace tutti::actors
