#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "protocol/time.hpp"

namespace tutti::brokers {

/// Lets each user make so many calls a second, over all their connections. One second's worth may
/// come at once.
class RateLimit {
 public:
  explicit RateLimit(std::int64_t per_second) : per_second_(per_second) {}

  /// Counts one call, or throws `Failure` (limit). A refused call does not count.
  void admit(const std::string& user, Monotonic now);

 private:
  struct Bucket {
    /// In thousandths of a call, so that each millisecond drains `per_second_`.
    double level = 0;
    Monotonic drained{};
  };

  std::int64_t per_second_;
  std::unordered_map<std::string, Bucket> buckets_;
};

}  // namespace tutti::brokers
