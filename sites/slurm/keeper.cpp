#include "sites/slurm/keeper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "protocol/text.hpp"
#include "sites/slurm/names.hpp"
#include "sites/slurm/shapes.hpp"
#include "sites/slurm/view.hpp"

namespace tutti::sites::slurm {
namespace {

constexpr Duration look_again_after_failure{2};

bool mentions(std::string_view message, std::string_view words) {
  return message.find(words) != std::string_view::npos;
}

Error nodes_were_taken() {
  return {.reason = Reason::conflict, .message = "Slurm has given the nodes to someone else."};
}

}  // namespace

Keeper::Keeper(SiteConfig config) : config_(std::move(config)) {}

void Keeper::configure(SiteConfig config) {
  config_ = std::move(config);
  next_look_ = {};
}

void Keeper::on_wish(OutsideWish wish) {
  Kept& kept = kept_[wish.reservation];
  kept.wish = std::move(wish);
  kept.listings_before = reservation_listings_;
  kept.refusals = 0;
  // Otherwise the look that ends the outage goes through every part.
  if (!unavailable_ || kept.wish.awaited) {
    wished_.push_back(kept.wish.reservation);
  }
}

void Keeper::begin_sweeping() {
  if (!std::exchange(sweeping_, true) && !unavailable_) {
    to_check_.clear();
    queue_repairs();
  }
}

void Keeper::on_reply(const SlurmReply& reply, Now now) {
  const auto finished = std::exchange(running_, {});
  if (const auto* listing = std::get_if<Listing>(&finished)) {
    on_listing(*listing, reply, now);
  } else {
    on_step_done(std::get<RunningStep>(finished), reply, now);
  }
}

KeeperEffects Keeper::advance(Now now) {
  // A vote does not wait for a controller that is known to be away.
  for (; unavailable_ && !wished_.empty(); wished_.pop_front()) {
    if (const auto found = kept_.find(wished_.front()); found != kept_.end()) {
      answer(found->second, Error{.reason = Reason::site_unavailable,
                                  .message = fmt::format("Site {} is unavailable. {}",
                                                         quote(config_.name), *unavailable_)});
    }
  }
  while (std::holds_alternative<std::monostate>(running_)) {
    auto& queue = wished_.empty() ? to_check_ : wished_;
    if (!to_list_.empty()) {
      ask_for_listing();
    } else if (now.monotonic >= next_look_) {
      look_at_everything();
    } else if (unavailable_ || queue.empty()) {
      break;
    } else if (const auto found = kept_.find(queue.front()); found == kept_.end()) {
      queue.pop_front();
    } else if (Kept& kept = found->second; work_on(kept, now)) {
      kept.refusals = 0;
      if (mirror_.of(found->first).empty() &&
          wanted_shapes(kept.wish, config_, now.instant()).empty()) {
        kept_.erase(found);
      }
      queue.pop_front();
    }
  }
  return std::exchange(effects_, {});
}

std::optional<Monotonic> Keeper::next_deadline() const {
  return std::holds_alternative<std::monostate>(running_) ? std::optional(next_look_)
                                                          : std::nullopt;
}

// ---- Looking.

void Keeper::look_at_everything() {
  to_list_ = {Listing::nodes, Listing::jobs, Listing::reservations};
  looking_at_everything_ = true;
}

void Keeper::ask_for_listing() {
  const Listing listing = to_list_.front();
  to_list_.pop_front();
  reservation_listings_ += listing == Listing::reservations ? 1 : 0;
  running_ = listing;
  effects_.command = listing_command(listing);
}

void Keeper::on_listing(Listing listing, const SlurmReply& reply, Now now) {
  if (reply.failure) {
    lose_contact(fmt::format("Slurm does not answer: {}", *reply.failure), now);
    return;
  }
  try {
    mirror_.read(listing, reply.output, config_);
  } catch (const Failure& failure) {
    lose_contact(fmt::format("What {} printed cannot be read: {}", listing_command(listing).front(),
                             failure.what()),
                 now);
    return;
  }
  if (to_list_.empty()) {
    publish_view(now.instant());
    if (std::exchange(looking_at_everything_, false)) {
      on_look_complete(now);
    }
  }
}

void Keeper::on_look_complete(Now now) {
  next_look_ = now.monotonic + config_.slurm->refresh;
  if (auto unknown = unknown_to_slurm(mirror_.cluster(), *config_.slurm);
      unknown != unknown_names_) {
    effects_.warnings.insert(effects_.warnings.end(), unknown.begin(), unknown.end());
    unknown_names_ = std::move(unknown);
  }
  unavailable_.reset();
  if (!mirror_.has_pools()) {
    unavailable_ = fmt::format("Slurm has none of the nodes that the site file offers.{}{}",
                               unknown_names_.empty() ? "" : " ", fmt::join(unknown_names_, " "));
  }
  queue_repairs();
}

void Keeper::lose_contact(std::string reason, Now now) {
  unavailable_ = std::move(reason);
  to_list_.clear();
  to_check_.clear();
  looking_at_everything_ = false;
  next_look_ = now.monotonic + std::min(config_.slurm->refresh, look_again_after_failure);
}

/// A view without pools would take every part's nodes, for what is most likely a slip in the file.
void Keeper::publish_view(Instant now) {
  if (auto view = mirror_.fresh_view(config_, now); view && !view->pools.empty()) {
    effects_.view = std::move(view);
  }
}

void Keeper::queue_repairs() {
  // A long round is finished before the next begins, or its tail would never be reached.
  if (!to_check_.empty()) {
    return;
  }
  for (const auto& [id, present] : mirror_.cluster().ours) {
    if (sweeping_) {
      kept_[id].wish.reservation = id;
    }
  }
  for (const auto& [id, kept] : kept_) {
    // Removals go first, since they may make room.
    to_check_.insert(kept.wish.current || kept.wish.prepared ? to_check_.end() : to_check_.begin(),
                     id);
  }
}

// ---- Changing.

bool Keeper::work_on(Kept& kept, Now now) {
  const ReservationId& id = kept.wish.reservation;
  if (kept.wish.awaited) {
    // Slurm lets us overlap a maintenance reservation without a word, so look for new ones first.
    if (kept.listings_before == reservation_listings_) {
      to_list_ = {Listing::reservations};
      return false;
    }
    if (auto refusal = refusal_in_advance(kept.wish, now.instant())) {
      answer(kept, std::move(refusal));
    }
  }
  if (config_.read_only || owner_of(config_, reservation_name(config_, id)) != id) {
    return true;
  }
  // After one refusal all is read afresh for a second try. A known problem has had that already.
  if (kept.refusals >= (kept.problem && !kept.wish.awaited ? 1 : 2)) {
    give_up(kept, now.instant());
    return true;
  }
  const auto wanted = wanted_shapes(kept.wish, config_, now.instant());
  if (!wanted.empty()) {
    next_look_ = std::min(next_look_, now.when(wanted.front().interval.end));
    if (wanted.front().users.empty()) {
      tell_problem(kept, "its owner no longer has a local account");
      return true;
    }
  }
  auto step = next_step(wanted, mirror_.of(id), now.instant());
  if (!step) {
    answer(kept, std::nullopt);
    tell_problem(kept, std::nullopt);
    return true;
  }
  name_partition(*step, mirror_.cluster(), *config_.slurm);
  if (kept.refusals > 0 || kept.problem) {
    pass_doomed_jobs(*step, mirror_.cluster(), config_);
  }
  effects_.command = step->command;
  running_ = RunningStep{id, std::move(*step)};
  return false;
}

std::optional<Error> Keeper::refusal_in_advance(const OutsideWish& wish, Instant now) const {
  if (config_.read_only || !wish.prepared || wish.prepared->accounts.empty()) {
    return Error{.reason = Reason::forbidden,
                 .message = fmt::format("Site {} is read-only, or has no local account for you.",
                                        quote(config_.name))};
  }
  if (owner_of(config_, reservation_name(config_, wish.reservation)) != wish.reservation) {
    return Error{
        .reason = Reason::invalid,
        .message = fmt::format("{} is not a reservation's id.", quote(wish.reservation.text))};
  }
  const auto taken = [&](const SlurmReservation& piece) { return mirror_.in_the_way(piece, now); };
  return std::ranges::any_of(additions(wish, now), taken) ? std::optional(nodes_were_taken())
                                                          : std::nullopt;
}

void Keeper::on_step_done(const RunningStep& running, const SlurmReply& reply, Now now) {
  if (reply.timed_out) {
    lose_contact(fmt::format("Slurm does not answer: {}", reply.failure.value_or("")), now);
    return;
  }
  mirror_.record(running.id, running.step, !reply.failure);
  if (!reply.failure) {
    return;
  }
  Kept& kept = kept_.at(running.id);
  if (running.step.if_refused == Removal::refused_again &&
      !std::exchange(kept.removal_warned, true)) {
    effects_.warnings.push_back(
        fmt::format("Slurm will not delete {}: {}", running.step.name, *reply.failure));
  } else if (!running.step.if_refused) {
    kept.last_refusal = *reply.failure;
    if (++kept.refusals == 1 && (!kept.problem || kept.wish.awaited)) {
      look_at_everything();
    }
  }
}

void Keeper::give_up(Kept& kept, Instant now) {
  const std::string& words = kept.last_refusal;
  if (!kept.wish.awaited) {
    tell_problem(kept, fmt::format("Slurm refuses it: {}", words));
  } else if (mentions(words, "overlaps") || mentions(words, "busy")) {
    mirror_.avoid(additions(kept.wish, now), now);
    publish_view(now);
    answer(kept, nodes_were_taken());
  } else if (mentions(words, "Invalid user") || mentions(words, "permission denied")) {
    // Slurm has the same words for both.
    answer(kept,
           Error{.reason = Reason::forbidden,
                 .message = fmt::format(
                     "Slurm at site {} does not know one of the accounts {}, or does not let "
                     "the site's agent make reservations. Ask the site's administrator.",
                     quote(config_.name), fmt::join(kept.wish.prepared.value().accounts, ", "))});
  } else {
    answer(kept, Error{.reason = Reason::site_unavailable,
                       .message = fmt::format("Slurm at site {} refuses the reservation: {}",
                                              quote(config_.name), words)});
  }
}

void Keeper::answer(Kept& kept, std::optional<Error> refusal) {
  OutsideWish& wish = kept.wish;
  if (!wish.awaited) {
    return;
  }
  if (refusal) {
    wish.prepared.reset();
    kept.refusals = 0;
  }
  effects_.answers.push_back(
      {wish.reservation, *std::exchange(wish.awaited, {}), std::move(refusal)});
}

void Keeper::tell_problem(Kept& kept, std::optional<std::string> problem) {
  // The site may remember a problem from before a restart, so it is told at least once.
  if (kept.wish.current && (!std::exchange(kept.problem_told, true) || problem != kept.problem)) {
    effects_.problems[kept.wish.reservation] = kept.problem = std::move(problem);
  }
}

}  // namespace tutti::sites::slurm
