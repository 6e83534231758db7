#pragma once

#include <memory>
#include <optional>

#include "actors/runtime/mailbox.hpp"

namespace tutti::actors {

/// One deadline that its actor may move or cancel as often as it likes. Putting it later costs
/// nothing, so it can be set anew after every message. Destroying it cancels it.
class Timer {
 public:
  Timer(Mailbox mailbox, Mailbox::Task on_due);

  /// Replaces the deadline. `std::nullopt` cancels it.
  void set(std::optional<Monotonic> due);
  void set_after(Millis delay) { set(read_clocks().monotonic + delay); }
  void cancel() { set(std::nullopt); }
  bool pending() const;

 private:
  class Alarm;
  std::shared_ptr<Alarm> alarm_;
};

}  // namespace tutti::actors
