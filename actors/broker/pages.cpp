#include "actors/broker/pages.hpp"

namespace tutti::actors::broker {

std::optional<transport::HttpResponse> page_for(const transport::HttpRequest& request) {
  if (request.path != "/") {
    return std::nullopt;
  }
  return transport::HttpResponse{.body =
                                     "This is a Tutti broker. Its API is a WebSocket at /v1.\n"};
}

}  // namespace tutti::actors::broker
