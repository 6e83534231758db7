#pragma once

#include <string>
#include <string_view>

#include "tests/integration/harness/grid.hpp"

// What the tests of the API share.

namespace tutti::harness {

/// One node for an hour, in a week or soon after, so that nothing starts during a test.
json::object later_request(const json::object& more = {});

/// The reservation's id.
std::string book_later(Client& client, const json::object& more = {});

/// "ok", or the reason of the refusal.
std::string outcome_of(const Result<json::value>& result);
std::string outcome_of(Client& client, std::string_view method,
                       const json::value& params = json::object());

/// Why a connection is refused, or "ok".
std::string outcome_of_dial(actors::transport::DialOptions options);

/// Passes over all messages until the connection ends.
actors::transport::Closed await_close(Client& client);

/// The whole answer to a GET on a plain port, from its status line on.
std::string http_get(const Broker& broker, std::string_view target, std::string_view token = {});

}  // namespace tutti::harness
