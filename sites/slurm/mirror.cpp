#include "sites/slurm/mirror.hpp"

#include <algorithm>
#include <utility>

#include "sites/slurm/names.hpp"
#include "sites/slurm/view.hpp"

namespace tutti::sites::slurm {

const Reservations& Mirror::of(const ReservationId& id) const {
  static const Reservations none;
  const auto found = cluster_.ours.find(id);
  return found == cluster_.ours.end() ? none : found->second;
}

void Mirror::read(Listing listing, std::string_view output, const SiteConfig& config) {
  if (listing == Listing::nodes) {
    cluster_.nodes = parse_nodes(output);
  } else if (listing == Listing::jobs) {
    cluster_.jobs = parse_jobs(output);
  } else {
    std::vector<SlurmReservation> listed = parse_reservations(output);
    const Reservations others_before = std::exchange(cluster_.others, {});
    cluster_.ours.clear();
    for (SlurmReservation& reservation : listed) {
      const auto id = owner_of(config, reservation.name);
      const std::string name = reservation.name;
      (id ? cluster_.ours[*id] : cluster_.others)[name] = std::move(reservation);
    }
    if (cluster_.others == others_before) {
      return;
    }
  }
  outdated_ = true;
}

void Mirror::record(const ReservationId& id, const SlurmStep& step, bool worked) {
  Reservations& present = cluster_.ours[id];
  if (worked && step.result) {
    present[step.name] = *step.result;
  } else if (worked) {
    present.erase(step.name);
  } else if (step.if_refused) {
    present.at(step.name).removal = *step.if_refused;
  }
  if (present.empty()) {
    cluster_.ours.erase(id);
  }
}

void Mirror::avoid(const std::vector<SlurmReservation>& pieces, Instant now) {
  for (const SlurmReservation& piece : pieces) {
    avoided_.push_back({{piece.nodes.names(), piece.interval}, now + std::chrono::minutes{1}});
  }
  outdated_ = true;
}

std::optional<OutsideView> Mirror::fresh_view(const SiteConfig& config, Instant now) {
  if (!std::exchange(outdated_, false)) {
    return std::nullopt;
  }
  OutsideView view = view_of(cluster_, config, now);
  std::erase_if(avoided_, [now](const Avoided& each) { return each.until <= now; });
  for (const Avoided& each : avoided_) {
    view.foreign.push_back(each.use);
  }
  if (view == view_) {
    return std::nullopt;
  }
  return view_ = std::move(view);
}

bool Mirror::in_the_way(const SlurmReservation& piece, Instant now) const {
  const auto in_piece = [&](const std::string& node) { return piece.nodes.has(node); };
  const Interval rest{std::max(piece.interval.start, now), piece.interval.end};
  std::ptrdiff_t offered = 0;
  for (const PoolConfig& pool : view_.value().pools) {
    offered += std::ranges::count_if(pool.nodes, in_piece);
  }
  return offered < std::ssize(piece.nodes.names()) ||
         std::ranges::any_of(
             view_.value().foreign,
             [&](const ForeignUse& use) {
               return use.interval.overlaps(rest) && std::ranges::any_of(use.nodes, in_piece);
             });
}

}  // namespace tutti::sites::slurm
