#pragma once

#include <algorithm>
#include <limits>

#include "protocol/work.hpp"

namespace tutti::brokers {

inline constexpr double no_time_limit = std::numeric_limits<double>::infinity();

/// All of a unit that decides which hosts it suits.
struct Demand {
  double flops = 0;
  double iops = 0;
  Bytes disk = 0;
  double max_seconds = no_time_limit;

  static Demand of(const api::WorkSpec& spec) {
    return {spec.flops, spec.iops, spec.disk,
            spec.max_seconds ? static_cast<double>(spec.max_seconds->count()) : no_time_limit};
  }
};

/// What a host has to give.
struct Supply {
  double flops_per_second = 1;
  double iops_per_second = 1;
  Bytes disk = 0;
  /// Of the reservation that the unit is bound to.
  double seconds_left = no_time_limit;

  double seconds_for(double flops, double iops) const {
    return flops / flops_per_second + iops / iops_per_second;
  }

  bool suits(const Demand& demand) const {
    return demand.disk <= disk &&
           seconds_for(demand.flops, demand.iops) <= std::min(demand.max_seconds, seconds_left);
  }

  /// The seconds that a unit counts toward the host's mark.
  double estimate(const Demand& demand) const {
    constexpr double unknown_length = 3600;
    if (demand.flops > 0 || demand.iops > 0) {
      return seconds_for(demand.flops, demand.iops);
    }
    return demand.max_seconds == no_time_limit ? unknown_length : demand.max_seconds;
  }
};

}  // namespace tutti::brokers
