#include <fmt/core.h>

#include <utility>

#include "brokers/work/checks.hpp"
#include "brokers/work/dispatcher.hpp"
#include "protocol/hostlist.hpp"
#include "protocol/json_codec.hpp"
#include "protocol/text.hpp"

// The dispatcher's side toward users.

namespace tutti::brokers {
namespace {

/// A run is stored in one transaction, which bookings must wait for.
constexpr Bytes largest_run_bytes = Bytes{32} << 20;

Venue venue_for(const std::string& user, const ReservationId& id, const BookingPtr& booking) {
  if (!booking || !is_shared_with(*booking, user)) {
    throw Failure(
        Reason::not_found,
        fmt::format("You neither own a reservation {} nor are a member of one.", quote(id.text)));
  }
  if (!is_standing(booking->state)) {
    throw Failure(Reason::conflict, fmt::format("Reservation {} is {}, so no work can run in it.",
                                                id.text, enum_name(booking->state)));
  }
  return Venue(booking);
}

}  // namespace

const BatchAdded& Dispatcher::submit(const std::string& owner, api::WorkSubmission submission,
                                     const BookingPtr& booking, std::string fingerprint, Now now) {
  check_submission(submission);
  std::optional<Venue> venue;
  if (submission.reservation) {
    venue = venue_for(owner, *submission.reservation, booking);
  }
  BatchAdded added{.batch = std::make_shared<const Batch>(Batch{queue_.next_id(),
                                                                std::ssize(submission.units),
                                                                owner,
                                                                submission.reservation,
                                                                now.instant(),
                                                                {}}),
                   .key = std::move(submission.key),
                   .fingerprint = std::move(fingerprint),
                   .specs = std::move(submission.units)};
  for (const api::WorkSpec& spec : added.specs) {
    added.units.push_back(make_unit(queue_.next_id() + std::ssize(added.units), added.batch, spec));
  }
  return add(std::move(added), std::move(venue));
}

const BatchAdded& Dispatcher::run(const std::string& owner, const api::WorkRun& run,
                                  const BookingPtr& booking, std::string fingerprint, Now now) {
  check_run(run);
  Venue venue = venue_for(owner, run.reservation, booking);
  if (venue.nodes().empty()) {
    throw Failure(Reason::conflict, "The reservation is degraded, and has no node at present.");
  }
  const auto batch = std::make_shared<Batch>(
      Batch{queue_.next_id(), 0, owner, run.reservation, now.instant(), venue.nodes()});
  BatchAdded added{.batch = batch,
                   .key = run.key,
                   .fingerprint = std::move(fingerprint),
                   .specs = {{.command = run.command, .name = run.name}}};
  Unit unit = make_unit(0, batch, added.specs.front());
  for (const api::WorkSiteHosts& part : batch->nodes) {
    for (std::string& host : expand_hostlist(part.hosts)) {
      unit.id = batch->first + batch->size++;
      if (batch->size * unit.bytes > largest_run_bytes) {
        throw Failure(Reason::limit,
                      fmt::format("A command of this length can run on at most {} nodes at once. "
                                  "Put it in a script, or submit it as work units.",
                                  largest_run_bytes / unit.bytes));
      }
      unit.delivery =
          std::make_shared<const Delivery>(Delivery{.site = part.site, .host = std::move(host)});
      added.units.push_back(unit);
    }
  }
  return add(std::move(added), std::move(venue));
}

const BatchAdded& Dispatcher::add(BatchAdded added, std::optional<Venue> venue) {
  const Batch& batch = *added.batch;
  const Count standing = queue_.count_of_owner(batch.owner);
  if (standing + batch.size > settings_.max_units_per_user) {
    throw Failure(Reason::limit,
                  fmt::format("A user may have {} units queued or sent, and you have {}. Wait for "
                              "some to end, or cancel them.",
                              settings_.max_units_per_user, standing));
  }
  if (venue) {
    const ReservationId id = venue->booking().id;
    venues_.insert_or_assign(id, std::move(*venue));
  }
  announce(batch);
  return queue_.add(std::move(added));
}

}  // namespace tutti::brokers
