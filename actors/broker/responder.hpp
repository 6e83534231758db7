#pragma once

#include <functional>
#include <memory>

#include "protocol/error.hpp"
#include "protocol/json.hpp"

namespace tutti::actors::broker {

using Answer = Result<json::value>;

/// The way back to whoever made one call, from any thread. Only the first answer counts.
struct Responder {
  std::function<void(Answer)> answer;
  /// Expires with the connection, so that nobody works for a caller who has left.
  std::weak_ptr<const void> caller;
};

}  // namespace tutti::actors::broker
