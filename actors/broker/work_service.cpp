#include "actors/broker/work_service.hpp"

#include <algorithm>
#include <utility>

#include "brokers/ledger/work_queries.hpp"

namespace tutti::actors::broker {

WorkService::WorkService(LedgerService ledger, wire::Term term,
                         const brokers::WorkSettings& settings, Mailbox mailbox)
    : ledger_(std::move(ledger)),
      term_(std::move(term)),
      mailbox_(std::move(mailbox)),
      desk_(std::make_shared<brokers::WorkDesk>(settings)),
      next_turn_(mailbox_, [this] { start_turn(); }),
      next_watch_(mailbox_, [this] { wake_watches(read_clocks().monotonic); }) {
  start_turn();
}

void WorkService::call(brokers::Caller caller, brokers::WorkCommand command,
                       std::function<void(brokers::WorkAnswer)> done) {
  const brokers::CallId call{++last_call_};
  calls_.emplace(call, std::move(done));
  notice(brokers::WorkCall{call, std::move(caller), std::move(command)});
}

void WorkService::notice(brokers::WorkInput news) {
  inputs_.push_back(std::move(news));
  start_turn();
}

void WorkService::when_stored(std::function<void()> then) {
  if (in_turn_) {
    call({}, brokers::AwaitStored{}, [then = std::move(then)](const auto& /*nothing*/) { then(); });
  } else {
    then();
  }
}

void WorkService::start_turn() {
  if (in_turn_) {
    return;
  }
  // So a booking with no work costs no turn. A submission that is on its way reads the ledger.
  std::erase_if(inputs_, [&](const brokers::WorkInput& input) {
    const auto* id = std::get_if<ReservationId>(&input);
    return id != nullptr && !desk_->follows(*id);
  });
  if (inputs_.empty() && (!due_ || *due_ > read_clocks().monotonic)) {
    next_turn_.set(due_);
    return;
  }
  in_turn_ = true;
  const auto turn = std::make_shared<brokers::WorkTurn>();
  ledger_.use(
      term_,
      [desk = desk_, inputs = std::exchange(inputs_, {}), turn](brokers::Ledger& ledger) mutable {
        *turn = desk->turn(ledger, std::move(inputs), read_clocks());
      },
      [this, turn] { finish_turn(*turn); });
}

void WorkService::finish_turn(brokers::WorkTurn& turn) {
  in_turn_ = false;
  due_ = turn.deadline;
  start_turn();
  for (auto& [call, answer] : turn.answers) {
    calls_.extract(call).mapped()(std::move(answer));
  }
  if (std::exchange(last_event_, turn.last_event) != turn.last_event) {
    wake_watches(Monotonic::max());
  }
}

void WorkService::watch(Watch watch) {
  const Duration wait = std::clamp(watch.params.wait, Duration{}, limits::work_wait);
  read_events(read_clocks().monotonic + wait, std::move(watch));
}

void WorkService::read_events(Monotonic until, Watch watch) {
  const auto read = [viewer = watch.viewer, params = watch.params](brokers::Database& database) {
    return brokers::work_events_after(database, viewer, params);
  };
  ledger_.read(read, mailbox_,
               [this, until, watch = std::move(watch)](Result<api::WorkEvents> result) mutable {
                 const auto* page = std::get_if<api::WorkEvents>(&result);
                 if (page == nullptr || !page->events.empty() || until <= read_clocks().monotonic) {
                   watch.done(std::move(result));
                   return;
                 }
                 watch.params.after = page->seq;
                 if (page->seq < last_event_) {
                   read_events(until, std::move(watch));
                 } else {
                   watches_.emplace(until, std::move(watch));
                   next_watch_.set(watches_.begin()->first);
                 }
               });
}

void WorkService::wake_watches(Monotonic through) {
  while (!watches_.empty() && watches_.begin()->first <= through) {
    auto entry = watches_.extract(watches_.begin());
    read_events(entry.key(), std::move(entry.mapped()));
  }
  next_watch_.set(watches_.empty() ? std::nullopt : std::optional(watches_.begin()->first));
}

}  // namespace tutti::actors::broker
