#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>

#include "actors/broker/ledger_service.hpp"
#include "actors/runtime/children.hpp"
#include "brokers/config/broker_file.hpp"
#include "brokers/ledger/queries.hpp"

namespace tutti::actors::broker {

/// Feeds each event to the operator's command, in order and at least once. It reads them from the
/// ledger, so a command that is slow or broken holds up nothing but itself.
class Notifier {
 public:
  /// `mailbox` must drop its tasks once this has gone. `remember` stores how far it has come.
  Notifier(brokers::NotifyConfig config, Mailbox mailbox, LedgerService ledger,
           std::int64_t notified, std::function<void(std::int64_t)> remember);

  /// The ledger has events up to this one.
  void on_newest(std::int64_t seq);

  std::int64_t backlog() const { return newest_ - notified_; }

 private:
  struct Notice {
    brokers::EventRecord event;
    /// The command's input.
    std::string line;
  };
  struct Page {
    std::deque<Notice> notices;
    std::int64_t through = 0;
  };

  static Page read_page(brokers::Database& database, std::int64_t notified);
  void proceed();
  void on_page(Result<Page> result);
  void on_outcome(const support::Outcome& outcome);
  void pause();

  brokers::NotifyConfig config_;
  Mailbox mailbox_;
  LedgerService ledger_;
  std::function<void(std::int64_t)> remember_;
  Children children_;
  std::int64_t notified_;
  std::int64_t newest_;
  std::deque<Notice> page_;
  bool busy_ = false;
  Millis pause_{0};
};

}  // namespace tutti::actors::broker
