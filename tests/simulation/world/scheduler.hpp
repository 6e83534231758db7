#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "protocol/time.hpp"

namespace tutti::simulation {

/// All that is going to happen, in lanes. A lane keeps its order, as a connection or a disk does;
/// different lanes overtake each other. Lanes are named like folders, such as "a/disk/", so that a
/// prefix stands for all the lanes of a process.
class Scheduler {
 public:
  using Action = std::function<void()>;

  Monotonic now() const { return now_; }

  void post(const std::string& lane, Millis delay, Action action);
  /// Replaces what the lane holds.
  void set_alarm(const std::string& lane, std::optional<Monotonic> due, Action action);

  void drop(const std::string& prefix);
  void pause(const std::string& prefix) { paused_.insert(prefix); }
  void resume(const std::string& prefix) { paused_.erase(prefix); }
  void resume_all() { paused_.clear(); }

  /// Does the next thing that is due by `limit`. If there is none, moves the clock there.
  bool step(Monotonic limit);

 private:
  struct Entry {
    Monotonic due{};
    std::int64_t serial = 0;
    Action action;
  };

  bool is_paused(const std::string& lane) const;

  Monotonic now_{};
  std::int64_t serial_ = 0;
  /// None is empty.
  std::map<std::string, std::deque<Entry>> lanes_;
  std::set<std::string> paused_;
};

}  // namespace tutti::simulation
