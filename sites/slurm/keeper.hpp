#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sites/slurm/mirror.hpp"

namespace tutti::sites::slurm {

struct SlurmReply {
  std::string output;
  /// In Slurm's words, if the command failed.
  std::optional<std::string> failure;
  /// It may still take effect.
  bool timed_out = false;
};

/// To be carried out in this order.
struct KeeperEffects {
  std::optional<OutsideView> view;
  std::vector<OutsideAnswer> answers;
  /// Why Slurm does not have a committed part as it should, or nothing once it does.
  std::map<ReservationId, std::optional<std::string>> problems;
  /// For the administrator.
  std::vector<std::string> warnings;
  /// To be run, and answered by `on_reply`.
  std::optional<Argv> command;
};

/// Keeps Slurm in line with the site's parts, and the site informed of Slurm. It does no I/O, reads
/// no clock and stores nothing: it compares what the site wishes with what Slurm lists, and asks
/// for the command that brings them closer. Booking, undoing, repairing and sweeping are all that.
///
/// One command runs at a time, so a listing never crosses a change, and a part that follows another
/// on a node finds it gone.
class Keeper {
 public:
  explicit Keeper(SiteConfig config);

  const SiteConfig& config() const { return config_; }
  void configure(SiteConfig config);

  void on_wish(OutsideWish wish);
  void on_reply(const SlurmReply& reply, Now now);

  /// From now on a reservation with one of our names and no wish is a leftover. Until the site has
  /// caught up with its broker, it could be a part that the site has lost and is about to get back.
  void begin_sweeping();

  KeeperEffects advance(Now now);

  /// When `advance` is due, if no command is running.
  std::optional<Monotonic> next_deadline() const;

  /// Why the site can take no part, if Slurm is the cause.
  const std::optional<std::string>& unavailable() const { return unavailable_; }

 private:
  struct Kept {
    OutsideWish wish;
    /// How many listings of reservations had been asked for when the wish came.
    std::int64_t listings_before = 0;
    int refusals = 0;
    std::string last_refusal;
    std::optional<std::string> problem;
    bool problem_told = false;
    bool removal_warned = false;
  };

  struct RunningStep {
    ReservationId id;
    SlurmStep step;
  };

  void look_at_everything();
  void ask_for_listing();
  void on_listing(Listing listing, const SlurmReply& reply, Now now);
  void on_look_complete(Now now);
  void on_step_done(const RunningStep& running, const SlurmReply& reply, Now now);
  void lose_contact(std::string reason, Now now);
  void publish_view(Instant now);
  void queue_repairs();

  /// True once nothing more is to be done for it just now.
  bool work_on(Kept& kept, Now now);
  std::optional<Error> refusal_in_advance(const OutsideWish& wish, Instant now) const;
  void give_up(Kept& kept, Instant now);
  void answer(Kept& kept, std::optional<Error> refusal);
  void tell_problem(Kept& kept, std::optional<std::string> problem);

  SiteConfig config_;
  Mirror mirror_;
  std::map<ReservationId, Kept> kept_;
  /// In the order of the wishes, and ahead of `to_check_`: a user may be waiting.
  std::deque<ReservationId> wished_;
  std::deque<ReservationId> to_check_;
  std::deque<Listing> to_list_;
  std::variant<std::monostate, Listing, RunningStep> running_;
  std::int64_t reservation_listings_ = 0;
  bool looking_at_everything_ = false;
  Monotonic next_look_{};
  bool sweeping_ = false;
  std::optional<std::string> unavailable_ = "Slurm has not answered yet.";
  std::vector<std::string> unknown_names_;
  KeeperEffects effects_;
};

}  // namespace tutti::sites::slurm
