#include "actors/transport/blocking_client.hpp"

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "protocol/text.hpp"

namespace tutti::actors::transport {

struct BlockingClient::Inbox {
  /// Beyond this many, messages wait in the network for a reader that lags.
  static constexpr std::size_t capacity = 1024;

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::string> messages;
  std::optional<Closed> closed;
};

BlockingClient::BlockingClient(DialOptions options) : inbox_(std::make_unique<Inbox>()) {
  const auto answer = std::make_shared<std::promise<DialResult>>();
  dial(loop_, std::move(options),
       [answer](DialResult result) { answer->set_value(std::move(result)); });
  DialResult result = answer->get_future().get();
  if (const auto* failure = std::get_if<DialFailure>(&result)) {
    throw Failure(failure->error);
  }
  dialled_ = std::get<Dialled>(std::move(result));
  connection().start({.on_message =
                          [this](std::string text) {
                            const std::lock_guard lock(inbox_->mutex);
                            inbox_->messages.push_back(std::move(text));
                            if (inbox_->messages.size() >= Inbox::capacity) {
                              connection().pause_reading();
                            }
                            inbox_->changed.notify_all();
                          },
                      .on_close =
                          [this](Closed how) {
                            const std::lock_guard lock(inbox_->mutex);
                            inbox_->closed = std::move(how);
                            inbox_->changed.notify_all();
                          }});
}

BlockingClient::~BlockingClient() {
  connection().close();
  loop_.stop();
}

void BlockingClient::send(std::string text) { connection().send(std::move(text)); }

std::optional<std::string> BlockingClient::receive(std::optional<Millis> limit) {
  std::unique_lock lock(inbox_->mutex);
  const auto has_news = [this] { return !inbox_->messages.empty() || inbox_->closed; };
  if (!limit) {
    inbox_->changed.wait(lock, has_news);
  } else if (!inbox_->changed.wait_for(lock, *limit, has_news)) {
    return std::nullopt;
  }
  if (inbox_->messages.empty()) {
    const std::string reason = inbox_->closed.value_or(Closed{}).reason;
    throw Failure(
        Reason::broker_unavailable,
        "The connection to the broker ended" + (reason.empty() ? "." : ": " + printable(reason)));
  }
  if (inbox_->messages.size() == Inbox::capacity / 2) {
    connection().resume_reading();
  }
  std::string text = std::move(inbox_->messages.front());
  inbox_->messages.pop_front();
  return text;
}

std::optional<Closed> BlockingClient::closed() const {
  const std::lock_guard lock(inbox_->mutex);
  return inbox_->closed;
}

}  // namespace tutti::actors::transport
