#include <utility>

#include "actors/site/actors.hpp"
#include "support/log.hpp"

namespace tutti::actors::agent {
namespace {

class StoreState {
 public:
  StoreState(StoreActor::pointer /*self*/, std::unique_ptr<sites::SiteStore> store)
      : store_(std::move(store)) {}

  StoreActor::behavior_type make_behavior() {
    return {[this](const Persist& message) { return Persisted{.ok = write(message.write)}; }};
  }

 private:
  /// The site tries again and again, so only the first failure and the recovery are logged.
  bool write(const sites::SiteWrite& changes) {
    try {
      store_->write(changes);
    } catch (const Failure& failure) {
      if (!std::exchange(failing_, true)) {
        support::log::error("{}", failure.what());
      }
      return false;
    }
    if (std::exchange(failing_, false)) {
      support::log::info("The site's store can be written again.");
    }
    return true;
  }

  std::unique_ptr<sites::SiteStore> store_;
  bool failing_ = false;
};

}  // namespace

StoreActor spawn_store(Runtime& runtime, std::unique_ptr<sites::SiteStore> store) {
  return runtime.spawn_detached<StoreActor, StoreState>({.name = "store", .vital = true},
                                                        std::move(store));
}

}  // namespace tutti::actors::agent
