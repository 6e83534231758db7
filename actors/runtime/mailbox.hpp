#pragma once

#include <functional>
#include <utility>

#include "protocol/time.hpp"

namespace tutti::actors {

/// Both clocks. Shells read them here, and pass them to the classes that decide.
Now read_clocks();

/// The way back into an actor, for work that the actor itself began elsewhere: a timer, a child
/// process, a callback on the network's thread. Tasks run in the actor's turn, in order with its
/// messages, and are dropped once it has ended, so they may capture its state's `this`.
/// Copies may be used from any thread.
class Mailbox {
 public:
  using Task = std::function<void()>;

  explicit Mailbox(std::function<void(Millis, Task)> deliver) : deliver_(std::move(deliver)) {}

  void post(Task task) const { deliver_(Millis{0}, std::move(task)); }

  /// Cannot be cancelled: see `Timer`.
  void post_after(Millis delay, Task task) const { deliver_(delay, std::move(task)); }

 private:
  std::function<void(Millis, Task)> deliver_;
};

}  // namespace tutti::actors
