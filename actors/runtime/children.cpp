#include "actors/runtime/children.hpp"

#include <csignal>

namespace tutti::actors {

Children::Children(Mailbox mailbox, std::size_t at_once)
    : mailbox_(std::move(mailbox)), at_once_(at_once) {}

Children::Id Children::run(support::Command command, Done done) {
  waiting_.emplace(++last_id_, Waiting{.command = std::move(command), .done = std::move(done)});
  start_waiting();
  return last_id_;
}

void Children::kill(Id id) {
  if (auto unstarted = waiting_.extract(id)) {
    mailbox_.post([done = std::move(unstarted.mapped().done)] {
      done({.exit_code = 128 + SIGKILL, .signal = SIGKILL});
    });
  } else if (const auto found = running_.find(id); found != running_.end()) {
    found->second->kill();
  }
}

void Children::start_waiting() {
  while (running_.size() < at_once_ && !waiting_.empty()) {
    auto next = waiting_.extract(waiting_.begin());
    auto on_exit = [this, id = next.key(),
                    done = std::move(next.mapped().done)](const support::Outcome& outcome) {
      mailbox_.post([this, id, done, outcome] {
        running_.erase(id);
        start_waiting();
        done(outcome);
      });
    };
    running_.emplace(next.key(), std::make_unique<support::Process>(
                                     std::move(next.mapped().command), std::move(on_exit)));
  }
}

}  // namespace tutti::actors
