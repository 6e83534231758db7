#pragma once

#include <optional>

#include "actors/transport/server.hpp"

namespace tutti::actors::broker {

/// The file that is built in for this request's path, if there is one. Anyone may have it, from a
/// standby too. Runs on the network's thread.
std::optional<transport::HttpResponse> page_for(const transport::HttpRequest& request);

}  // namespace tutti::actors::broker
