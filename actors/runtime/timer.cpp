#include "actors/runtime/timer.hpp"

#include <algorithm>
#include <cstdint>

namespace tutti::actors {

/// A delayed task cannot be called back, so each carries its generation and only the latest counts.
class Timer::Alarm : public std::enable_shared_from_this<Alarm> {
 public:
  Alarm(Mailbox mailbox, Mailbox::Task on_due)
      : mailbox_(std::move(mailbox)), on_due_(std::move(on_due)) {}

  bool pending() const { return due_.has_value(); }

  void set(std::optional<Monotonic> due) {
    due_ = due;
    if (!due) {
      return;
    }
    const Monotonic now = read_clocks().monotonic;
    // A task that is overdue stays: an actor that replaced it in every turn would never get to it.
    if (rings_at_ && *rings_at_ <= std::max(*due, now)) {
      return;
    }
    rings_at_ = std::clamp(*due, now, now + longest_wait);
    mailbox_.post_after(*rings_at_ - now, [weak = weak_from_this(), generation = ++generation_] {
      if (const auto alarm = weak.lock(); alarm && alarm->generation_ == generation) {
        alarm->ring();
      }
    });
  }

 private:
  /// Keeps superseded tasks from piling up behind a far deadline.
  static constexpr Millis longest_wait = std::chrono::minutes{1};

  void ring() {
    rings_at_.reset();
    if (due_ && *due_ <= read_clocks().monotonic) {
      due_.reset();
      on_due_();
    } else {
      set(due_);
    }
  }

  Mailbox mailbox_;
  Mailbox::Task on_due_;
  std::optional<Monotonic> due_;
  std::optional<Monotonic> rings_at_;
  std::uint64_t generation_ = 0;
};

Timer::Timer(Mailbox mailbox, Mailbox::Task on_due)
    : alarm_(std::make_shared<Alarm>(std::move(mailbox), std::move(on_due))) {}

void Timer::set(std::optional<Monotonic> due) { alarm_->set(due); }

bool Timer::pending() const { return alarm_->pending(); }

}  // namespace tutti::actors
