#include "actors/site/redial_schedule.hpp"

#include <algorithm>
#include <utility>

namespace tutti::actors::agent {

void RedialSchedule::start_afresh() {
  failures_in_round_ = 0;
  refused_in_round_ = false;
  pause_ = first_pause;
}

Millis RedialSchedule::advance(bool refused) {
  broker_ = (broker_ + 1) % brokers_;
  refused_in_round_ = refused_in_round_ || refused;
  if (++failures_in_round_ < brokers_) {
    return Millis{0};
  }
  failures_in_round_ = 0;
  if (std::exchange(refused_in_round_, false)) {
    return pause_after_refusal;
  }
  return std::exchange(pause_, std::min(2 * pause_, longest_pause));
}

}  // namespace tutti::actors::agent
