#pragma once

#include <boost/json.hpp>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "actors/transport/blocking_client.hpp"
#include "protocol/json.hpp"
#include "tests/integration/harness/waiting.hpp"

namespace tutti::harness {

/// One connection to a broker's API, for one thread at a time. A connection that is refused or
/// lost throws `Failure` (broker_unavailable, unauthenticated or forbidden).
class Client {
 public:
  explicit Client(actors::transport::DialOptions options);

  /// The result. Throws a refusal as a `Failure`.
  json::value call(std::string_view method, const json::value& params = json::object());

  /// The error of a call that must fail.
  Error refusal(std::string_view method, const json::value& params = json::object());

  /// For pipelining: sends a call, and later waits for its answer, in any order.
  std::int64_t begin(std::string_view method, const json::value& params = json::object());
  Result<json::value> finish(std::int64_t id);

  /// The parameters of the next notification, or nothing if none comes in time.
  std::optional<json::value> next_event(Millis limit = patience);

  /// Passes over events until one of this type, such as "reservation.degraded".
  json::value await_event(std::string_view type);

  /// For frames that are not well-formed calls.
  actors::transport::BlockingClient& socket() { return *socket_; }

 private:
  bool receive_one(Millis limit);

  std::unique_ptr<actors::transport::BlockingClient> socket_;
  std::int64_t last_id_ = 0;
  std::map<std::int64_t, Result<json::value>> answers_;
  std::deque<json::value> events_;
};

/// A JSON string as text.
std::string text_of(const json::value& value);

}  // namespace tutti::harness
