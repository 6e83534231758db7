#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/seeded/dice.hpp"
#include "tests/simulation/world/world.hpp"

namespace tutti::simulation {

/// Users and administrators. They call at random, repeat a call with its key if the broker goes
/// away, and throw if an answer is not one that the call could rightly get.
class Users : public Observer {
 public:
  Users(World& world, Dice& dice);

  void book();
  void change_or_cancel();
  void look_after_a_site();
  void settle(const std::string& site);

  /// What an older ledger has never heard of may be booked again.
  void forget_keys() { booked_with_key_.clear(); }

  /// For a world with no faults and nothing but ordinary bookings, in which calendars only fill:
  /// what was refused does not fit now either, and what was booked could not start earlier.
  void check_fairness();
  bool are_waiting() const { return !open_.empty(); }
  std::size_t booked_count() const { return booked_.size(); }

  /// Only ordinary requests, for times that lie well ahead.
  bool modest = false;

  void on_reply(const brokers::Reply& reply) override;

 private:
  struct Call {
    brokers::Caller caller;
    brokers::Command command;
  };
  struct Answered {
    Call call;
    decltype(brokers::Reply::result) result;
  };

  void place(Call call);
  decltype(brokers::Reply::result) ask(Call call);
  void take_booking(const Call& call, const Reservation& reservation);

  World& world_;
  Dice& dice_;
  std::int64_t calls_ = 0;
  std::map<brokers::CallId, Call> open_;
  std::vector<Answered> answered_;
  std::vector<Reservation> booked_;
  std::map<std::string, ReservationId> booked_with_key_;
};

}  // namespace tutti::simulation
