#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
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
  using Done = std::function<void(const support::Outcome&)>;

  /// Commands beyond `at_once` wait their turn, oldest first.
  explicit Children(Mailbox mailbox, std::size_t at_once = 16);

  /// `done` runs once, later, in the actor's turn.
  void run(support::Command command, Done done);

 private:
  struct Waiting {
    support::Command command;
    Done done;
  };

  void start_waiting();

  Mailbox mailbox_;
  std::size_t at_once_;
  std::int64_t last_id_ = 0;
  std::deque<Waiting> waiting_;
  std::map<std::int64_t, std::unique_ptr<support::Process>> running_;
};

}  // namespace tutti::actors
