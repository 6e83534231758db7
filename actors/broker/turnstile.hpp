#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "actors/transport/connection.hpp"

namespace tutti::actors::broker {

/// Stops reading from a connection while too many of its frames are being dealt with, which bounds
/// every mailbox that they pass through.
class Turnstile {
 public:
  Turnstile(const transport::ConnectionPtr& connection, std::size_t room)
      : connection_(connection), room_(room) {}

  /// From the connection's `on_message`.
  void enter() {
    if (++inside_ == room_) {
      tell(&transport::Connection::pause_reading);
    }
  }

  /// From any thread, once for each `enter`.
  void leave() {
    if (inside_-- == room_) {
      tell(&transport::Connection::resume_reading);
    }
  }

 private:
  void tell(void (transport::Connection::*order)()) const {
    if (const transport::ConnectionPtr connection = connection_.lock()) {
      ((*connection).*order)();
    }
  }

  std::weak_ptr<transport::Connection> connection_;
  std::size_t room_;
  std::atomic<std::size_t> inside_ = 0;
};

using TurnstilePtr = std::shared_ptr<Turnstile>;

}  // namespace tutti::actors::broker
