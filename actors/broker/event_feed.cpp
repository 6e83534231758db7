#include "actors/broker/event_feed.hpp"

#include <algorithm>
#include <utility>

#include "protocol/json_codec.hpp"
#include "protocol/rpc.hpp"

namespace tutti::actors::broker {
namespace {

constexpr std::int64_t events_in_feed_page = 100;

}  // namespace

EventFeed::EventFeed(Mailbox mailbox, LedgerService ledger, transport::ConnectionPtr connection,
                     const Follow& follow, std::function<void(Answer)> answer)
    : mailbox_(std::move(mailbox)),
      ledger_(std::move(ledger)),
      connection_(std::move(connection)),
      viewer_(follow.viewer),
      answer_(std::move(answer)),
      sent_(follow.after.value_or(follow.newest)),
      newest_(follow.newest) {
  if (sent_ == newest_) {
    confirm();
  } else {
    read_page();
  }
}

void EventFeed::on_publish(const Publish& news) {
  newest_ = news.through;
  if (catching_up_ || refused_) {
    return;
  }
  // The broker says nothing of events that are none of the viewer's.
  sent_ = std::max(sent_, news.after);
  if (news.events) {
    deliver(*news.events, news.through);
  } else {
    read_page();
  }
}

void EventFeed::read_page() {
  catching_up_ = true;
  ledger_.read(
      [viewer = viewer_, after = sent_](brokers::Database& database) {
        return brokers::events_after(database, viewer, after, events_in_feed_page);
      },
      mailbox_, [this](const Result<brokers::EventPage>& page) { on_page(page); });
}

void EventFeed::on_page(const Result<brokers::EventPage>& result) {
  if (const auto* error = std::get_if<Error>(&result)) {
    if (answer_) {
      refused_ = true;
      answer_(*error);
    } else {
      connection_->close(transport::CloseCode::try_again_later, error->message);
    }
    return;
  }
  const auto& page = std::get<brokers::EventPage>(result);
  confirm();
  deliver(page.events, page.through);
  catching_up_ = sent_ < newest_;
  if (catching_up_) {
    connection_->when_drained(
        [this, mailbox = mailbox_] { mailbox.post([this] { read_page(); }); });
  }
}

void EventFeed::confirm() {
  if (const auto answer = std::exchange(answer_, nullptr)) {
    answer(to_text(api::Subscribed{sent_}));
  }
}

void EventFeed::deliver(const std::vector<brokers::EventRecord>& events, std::int64_t through) {
  for (const brokers::EventRecord& event : events) {
    if (event.seq > sent_) {
      connection_->send(rpc::encode_notification("event", to_json(brokers::to_event(event))));
    }
  }
  sent_ = std::max(sent_, through);
}

}  // namespace tutti::actors::broker
