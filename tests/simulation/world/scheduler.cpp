#include "tests/simulation/world/scheduler.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tutti::simulation {

void Scheduler::post(const std::string& lane, Millis delay, Action action) {
  lanes_[lane].push_back({now_ + delay, ++serial_, std::move(action)});
}

void Scheduler::set_alarm(const std::string& lane, std::optional<Monotonic> due, Action action) {
  if (!due) {
    lanes_.erase(lane);
    return;
  }
  std::deque<Entry>& entries = lanes_[lane];
  entries.clear();
  entries.push_back({std::max(now_, *due), ++serial_, std::move(action)});
}

void Scheduler::drop(const std::string& prefix) {
  std::erase_if(lanes_, [&](const auto& lane) { return lane.first.starts_with(prefix); });
}

bool Scheduler::step(Monotonic limit) {
  const auto rank = [](const auto& lane) {
    return std::tie(lane->second.front().due, lane->second.front().serial);
  };
  auto next = lanes_.end();
  for (auto lane = lanes_.begin(); lane != lanes_.end(); ++lane) {
    if ((next == lanes_.end() || rank(lane) < rank(next)) && !is_paused(lane->first)) {
      next = lane;
    }
  }
  if (next == lanes_.end() || next->second.front().due > limit) {
    now_ = std::max(now_, limit);
    return false;
  }
  const Entry entry = std::move(next->second.front());
  next->second.pop_front();
  if (next->second.empty()) {
    lanes_.erase(next);
  }
  now_ = std::max(now_, entry.due);
  entry.action();
  return true;
}

bool Scheduler::is_paused(const std::string& lane) const {
  return std::ranges::any_of(paused_,
                             [&](const std::string& prefix) { return lane.starts_with(prefix); });
}

}  // namespace tutti::simulation
