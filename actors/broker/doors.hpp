#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "actors/broker/office.hpp"

namespace tutti::actors::broker {

/// On the network's thread: answers a request that needs none of the broker's state, and sends the
/// others on as a `Visit`.
void route(const transport::ExchangePtr& exchange, const BrokerActor& broker,
           const std::vector<std::string>& allowed_origins);

/// In the broker's turn: lets a visitor in, or answers it.
class Doors {
 public:
  explicit Doors(Office& office) : office_(office) {}

  void on_visit(const Visit& visit);

 private:
  void admit_client(transport::Exchange& exchange);
  void admit_site(transport::Exchange& exchange);
  void show_health(transport::Exchange& exchange) const;
  void show_metrics(const transport::ExchangePtr& exchange);
  const api::TokenInfo& token_of(const transport::HttpRequest& request);

  Office& office_;
  std::int64_t last_link_ = 0;
};

}  // namespace tutti::actors::broker
