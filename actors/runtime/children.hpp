#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "actors/runtime/mailbox.hpp"
#include "support/process.hpp"

namespace tutti::actors {

/// Runs child processes for one actor without blocking it. It belongs in the actor's state, and
/// kills what still runs when that ends.
class Children {
 public:
  using Id = std::int64_t;
  using Done = std::function<void(const support::Outcome&)>;

  /// Commands beyond `at_once` wait their turn, oldest first.
  explicit Children(Mailbox mailbox, std::size_t at_once = 16);

  /// `done` runs once, later, in the actor's turn.
  Id run(support::Command command, Done done);

  /// With its process group. Its `done` still runs.
  void kill(Id id);

  /// Running and waiting.
  std::size_t size() const { return running_.size() + waiting_.size(); }

 private:
  struct Waiting {
    support::Command command;
    Done done;
  };

  void start_waiting();

  Mailbox mailbox_;
  std::size_t at_once_;
  Id last_id_ = 0;
  std::map<Id, Waiting> waiting_;
  std::map<Id, std::unique_ptr<support::Process>> running_;
};

}  // namespace tutti::actors
