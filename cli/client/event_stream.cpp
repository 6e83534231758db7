#include "cli/client/event_stream.hpp"

#include <algorithm>

#include "cli/client/call.hpp"
#include "protocol/api.hpp"

namespace tutti::cli {

EventStream::EventStream(Client& client, std::optional<std::int64_t> after) : client_(&client) {
  subscribe(after);
}

std::optional<json::value> EventStream::next(std::optional<Monotonic> deadline) {
  for (;;) {
    try {
      auto event = client_->notification(deadline);
      if (event) {
        seq_ = from_json<api::Subscribed>(*event, Strictness::lenient).seq;
      }
      return event;
    } catch (const Failure& failure) {
      if (failure.error().reason != Reason::broker_unavailable) {
        throw;
      }
    }
    const Monotonic give_up = monotonic_clock() + outage_patience;
    client_->reconnect(std::min(give_up, deadline.value_or(give_up)));
    subscribe(seq_);
  }
}

void EventStream::subscribe(std::optional<std::int64_t> after) {
  const auto reply =
      ask<api::Subscribed>(*client_, "events.subscribe", api::SubscribeParams{after});
  seq_ = after.value_or(reply.value.seq);
}

}  // namespace tutti::cli
