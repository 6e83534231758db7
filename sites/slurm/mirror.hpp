#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sites/parts/outside.hpp"
#include "sites/slurm/listings.hpp"
#include "sites/slurm/steps.hpp"

namespace tutti::sites::slurm {

/// What Slurm has, by its last listings and the steps that have worked since.
class Mirror {
 public:
  const Cluster& cluster() const { return cluster_; }
  const Reservations& of(const ReservationId& id) const;

  /// Throws `Failure` for output that is not understood, and then changes nothing.
  void read(Listing listing, std::string_view output, const SiteConfig& config);
  void record(const ReservationId& id, const SlurmStep& step, bool worked);

  /// Slurm refused these nodes, and no listing shows why. They count as taken for a while, or the
  /// site would choose them again and again.
  void avoid(const std::vector<SlurmReservation>& pieces, Instant now);

  /// The site's view, if it differs from the last that was given.
  std::optional<OutsideView> fresh_view(const SiteConfig& config, Instant now);
  bool has_pools() const { return view_ && !view_->pools.empty(); }

  /// Whether that last view shows any of this as taken or missing.
  bool in_the_way(const SlurmReservation& piece, Instant now) const;

 private:
  struct Avoided {
    ForeignUse use;
    Instant until;
  };

  Cluster cluster_;
  std::vector<Avoided> avoided_;
  std::optional<OutsideView> view_;
  /// Something has been read that the view may not show.
  bool outdated_ = true;
};

}  // namespace tutti::sites::slurm
