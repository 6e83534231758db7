#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>

#include "cli/client/access.hpp"
#include "protocol/error.hpp"
#include "protocol/json.hpp"

namespace tutti::actors::transport {
class BlockingClient;
}

namespace tutti::cli {

/// Whether a call may be sent again when its answer was lost.
enum class Repeat { safe, unsafe };

/// Blocking calls to whichever broker leads. It dials when it first has to, and again when a
/// connection is lost. Every refusal is thrown as a `Failure`.
class Client {
 public:
  /// Long enough for a standby to take over from a frozen leader.
  static constexpr Millis failover_patience = std::chrono::seconds{20};

  explicit Client(Access access);
  explicit Client(const Arguments& arguments) : Client(find_access(arguments)) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  json::value call(std::string_view method, const json::value& params,
                   Repeat repeat = Repeat::safe);

  /// Whether the last `call` was sent again, so that it may have met its own effect.
  bool repeated() const { return repeated_; }

  /// Rises with each new connection. A subscription lasts for one.
  std::int64_t connections() const { return connections_; }

  /// For an answer that would only be nice to have: nothing, if it is slow or a refusal.
  std::optional<json::value> try_call(std::string_view method, const json::value& params,
                                      Millis limit);

  /// The parameters of the next notification, or nothing if none comes by `deadline`. Throws
  /// `Failure` (broker_unavailable) when the connection ends.
  std::optional<json::value> notification(std::optional<Monotonic> deadline);

  /// Drops the connection, and goes round the brokers until one accepts or `deadline` passes.
  void reconnect(Monotonic deadline);

  /// Reconnects after an outage. Throws any other failure, and any at all past `deadline`.
  void outlast(const Failure& failure, Monotonic deadline);

  /// The one that answered last.
  const actors::transport::Url& broker() const { return access_.brokers[next_broker_]; }
  const Access& access() const { return access_; }

 private:
  void connect();
  void dial_each();
  void turn_to_next_broker();
  std::optional<json::value> exchange(std::string_view method, const json::value& params,
                                      Millis limit);

  Access access_;
  std::unique_ptr<actors::transport::BlockingClient> socket_;
  /// The broker to try first.
  std::size_t next_broker_ = 0;
  std::int64_t last_id_ = 0;
  std::int64_t connections_ = 0;
  bool repeated_ = false;
  /// Those that came ahead of an answer.
  std::deque<json::value> notifications_;
  /// Until then, sites may still be on their way to a broker that has just taken over.
  Monotonic settled_at_{};
};

/// No broker answers, or it cannot store. Another broker may do better, or the same one later.
bool is_outage(const Failure& failure);

Monotonic monotonic_clock();

}  // namespace tutti::cli
