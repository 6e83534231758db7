#pragma once

#include "tests/simulation/seeded/dice.hpp"
#include "tests/simulation/world/stage.hpp"

namespace tutti::simulation {

/// Delays always, and while it storms also stalls, repeats, crashes and failures. Each seed has a
/// climate of its own, since a rare fault hides behind a frequent one.
class Weather : public Nature {
 public:
  explicit Weather(Dice& dice)
      : dice_(dice),
        network_(dice.between(1, 80)),
        disk_(dice.between(1, 40)),
        stall_odds_(dice.between(30, 1'000)),
        mishap_odds_(dice.between(10, 200)),
        repeat_odds_(dice.between(10, 300)) {}

  bool storms = false;

  Millis delay(Medium medium) override {
    if (medium == Medium::redial) {
      return Millis{dice_.between(20, 2'000)};
    }
    if (medium == Medium::mailbox) {
      return Millis{dice_.one_in(4) ? 1 : 0};
    }
    if (strikes(stall_odds_)) {
      return Millis{dice_.between(100, 8'000)};
    }
    return Millis{dice_.between(0, medium == Medium::disk ? disk_ : network_)};
  }

  Mishap befalls_write(const std::string& /*process*/) override {
    return strikes(mishap_odds_) ? static_cast<Mishap>(dice_.between(1, 3)) : Mishap::none;
  }

  bool repeats_message() override { return strikes(repeat_odds_); }
  bool fails_command() override { return strikes(4); }
  Millis linger() override { return sites::SiteSettings{}.linger; }
  bool misleads_dialling() override { return strikes(2); }

 private:
  bool strikes(std::int64_t odds) { return storms && dice_.one_in(odds); }

  Dice& dice_;
  std::int64_t network_;
  std::int64_t disk_;
  std::int64_t stall_odds_;
  std::int64_t mishap_odds_;
  std::int64_t repeat_odds_;
};

}  // namespace tutti::simulation
