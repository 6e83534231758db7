#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "actors/broker/ledger_service.hpp"
#include "actors/runtime/timer.hpp"
#include "brokers/ledger/queries.hpp"
#include "brokers/work/desk.hpp"

namespace tutti::actors::broker {

/// Work, inside the broker's actor, for one term. It gathers inputs, and lends them and the desk to
/// the ledger's thread for one turn at a time.
class WorkService {
 public:
  /// `mailbox` must drop its tasks once this has gone.
  WorkService(LedgerService ledger, wire::Term term, const brokers::WorkSettings& settings,
              Mailbox mailbox);

  void call(brokers::Caller caller, brokers::WorkCommand command,
            std::function<void(brokers::WorkAnswer)> done);

  /// Of a reservation's change or a user's removal that the ledger has.
  void notice(brokers::WorkInput news);

  /// Runs `then` once a read would show the outcome of all calls and news so far.
  void when_stored(std::function<void()> then);

  struct Watch {
    brokers::Viewer viewer;
    api::WorkEventsParams params;
    std::function<void(Result<api::WorkEvents>)> done;
  };

  /// Answers once there is an event for it, or its wait is over.
  void watch(Watch watch);

 private:
  void start_turn();
  void finish_turn(brokers::WorkTurn& turn);
  void read_events(Monotonic until, Watch watch);
  void wake_watches(Monotonic through);

  LedgerService ledger_;
  wire::Term term_;
  Mailbox mailbox_;
  /// Not to be touched while `in_turn_`.
  std::shared_ptr<brokers::WorkDesk> desk_;
  bool in_turn_ = false;
  /// When the desk wants a turn even with no input.
  std::optional<Monotonic> due_ = Monotonic{};
  Timer next_turn_;
  std::vector<brokers::WorkInput> inputs_;
  std::int64_t last_call_ = 0;
  std::unordered_map<brokers::CallId, std::function<void(brokers::WorkAnswer)>> calls_;

  std::int64_t last_event_ = 0;
  /// By the end of their wait.
  std::multimap<Monotonic, Watch> watches_;
  Timer next_watch_;
};

}  // namespace tutti::actors::broker
