#include "actors/runtime/children.hpp"

#include <utility>

namespace tutti::actors {

Children::Children(Mailbox mailbox, std::size_t at_once)
    : mailbox_(std::move(mailbox)), at_once_(at_once) {}

void Children::run(support::Command command, Done done) {
  waiting_.push_back({.command = std::move(command), .done = std::move(done)});
  start_waiting();
}

void Children::start_waiting() {
  for (; running_.size() < at_once_ && !waiting_.empty(); waiting_.pop_front()) {
    Waiting& next = waiting_.front();
    auto on_exit = [this, id = ++last_id_,
                    done = std::move(next.done)](const support::Outcome& outcome) {
      mailbox_.post([this, id, done, outcome] {
        running_.erase(id);
        start_waiting();
        done(outcome);
      });
    };
    running_.emplace(
        last_id_, std::make_unique<support::Process>(std::move(next.command), std::move(on_exit)));
  }
}

}  // namespace tutti::actors
