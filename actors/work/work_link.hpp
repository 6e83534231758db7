#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "actors/runtime/timer.hpp"
#include "actors/site/companion.hpp"
#include "protocol/json.hpp"

namespace tutti::actors {

/// A site's connection to the broker's API. It follows the site's own link from broker to broker.
class WorkLink {
 public:
  /// Gets the result, or a refusal that asking again would not change. If it throws a `Failure`,
  /// the answer counts as unreadable.
  using Answered = std::function<void(const Result<json::value>&)>;

  /// `changed` is told when the link comes and goes. Calls under way are then never answered.
  WorkLink(Mailbox mailbox, std::function<void(bool)> changed);

  void follow(Dialler dialler);
  /// Only while it is connected.
  void call(std::string_view method, const json::value& params, Answered answered);

 private:
  void dial();
  void on_dialled(const transport::DialResult& result);
  void on_frame(const std::string& frame);
  void drop();
  void try_again(std::string_view why);

  Mailbox mailbox_;
  std::function<void(bool)> changed_;
  Dialler dialler_;
  Timer redial_;
  /// Whatever carries an older one comes from a connection that has been dropped.
  std::int64_t generation_ = 0;
  transport::ConnectionPtr connection_;
  std::int64_t last_id_ = 0;
  std::map<std::int64_t, Answered> calls_;
};

}  // namespace tutti::actors
