#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actors/runtime/mailbox.hpp"
#include "actors/transport/client.hpp"
#include "sites/site.hpp"

namespace tutti::actors {

/// Opens a connection to a broker's API with the site's token, as `transport::dial` does.
using Dialler = std::function<void(std::function<void(transport::DialResult)>)>;

/// What a companion is given. All of it outlasts the companion.
struct CompanionHost {
  /// To be used in the site actor's turn alone: in `Companion`'s methods and the mailbox's tasks.
  sites::Site& site;
  /// Whatever a task brings about in the site is carried out after it. So the same holds for a
  /// `Timer` or `Children` that are made with it.
  Mailbox mailbox;
  /// Adds lines to the journal of what the broker asked.
  std::function<void(const std::vector<std::string>&, Now)> journal;
};

/// A plain class that lives inside the site's actor and ties the site to something outside, as the
/// Slurm back end does. It may call the site from any method, and must not block.
class Companion {
 public:
  virtual ~Companion() = default;

  /// Sees each batch of the site's effects. What it brings about makes another batch.
  virtual void on_effects(const sites::SiteEffects& effects, Now now) = 0;

  /// `site.config()` has been replaced. No table that has a companion has come or gone.
  virtual void on_reload(Now now) = 0;

  /// The site has reached a broker, perhaps another than before.
  virtual void on_connected(const Dialler& /*dialler*/) {}
};

/// Those that the site's file calls for.
std::vector<std::unique_ptr<Companion>> make_companions(const CompanionHost& host);

}  // namespace tutti::actors
