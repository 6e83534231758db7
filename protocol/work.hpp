#pragma once

#include <boost/describe/enum.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/ids.hpp"
#include "protocol/time.hpp"

namespace tutti::limits {

inline constexpr std::size_t units_in_submission = 10'000;
inline constexpr std::size_t command_bytes = std::size_t{128} << 10;
inline constexpr double operations = 1e30;
inline constexpr double slowest_speed = 1e-3;
inline constexpr double fastest_speed = 1e20;
/// The longest that the broker holds back an answer for want of news.
inline constexpr Duration work_wait = std::chrono::seconds{60};

}  // namespace tutti::limits

/// The parameters and results of the `work.*` methods. Every answer is on the broker's disk before
/// it is sent. A site may repeat any of its calls, and a user any but a submission without a key.
namespace tutti::api {

BOOST_DEFINE_ENUM_CLASS(WorkState, queued, sent, done, failed, cancelled)

inline bool has_ended(WorkState state) {
  return state != WorkState::queued && state != WorkState::sent;
}

// ---- For users: work.submit, work.run

struct WorkSpec {
  std::vector<std::string> command;
  std::string name;
  /// 0 if not known.
  double flops = 0;
  double iops = 0;
  Bytes disk = 0;
  std::optional<Duration> max_seconds;

  bool operator==(const WorkSpec&) const = default;
};
BOOST_DESCRIBE_STRUCT(WorkSpec, (), (command, name, flops, iops, disk, max_seconds))

/// All of it is queued, or none. Its units are one batch.
struct WorkSubmission {
  std::vector<WorkSpec> units;
  std::optional<ReservationId> reservation;
  std::optional<std::string> key;
};
BOOST_DESCRIBE_STRUCT(WorkSubmission, (), (units, reservation, key))

/// A batch of one unit for each node of a reservation, in the order of its parts. They are offered
/// once it has begun, their output is streamed, and one that is lost fails instead of running
/// twice.
struct WorkRun {
  ReservationId reservation;
  std::vector<std::string> command;
  std::string name;
  std::optional<std::string> key;
};
BOOST_DESCRIBE_STRUCT(WorkRun, (), (reservation, command, name, key))

struct WorkSubmitted {
  /// Such as "w-17".
  std::vector<std::string> ids;
  /// Such as "b-17".
  std::string batch;
  /// All events of these units come after this one.
  std::int64_t seq = 0;
};
BOOST_DESCRIBE_STRUCT(WorkSubmitted, (), (ids, batch, seq))

// ---- For users: work.get, work.cancel, work.stop, work.list, work.count, work.events

/// Of `work.get` and `work.cancel`, which both give the unit. Cancelling an ended one is no error.
struct WorkId {
  std::string id;
};
BOOST_DESCRIBE_STRUCT(WorkId, (), (id))

struct WorkUnit : WorkSpec {
  std::string id;
  std::string batch;
  std::string owner;
  std::optional<ReservationId> reservation;
  WorkState state = WorkState::queued;
  Instant submitted{};
  std::optional<Instant> ended;
  /// Where it was last sent, or, in a run, will be.
  std::optional<std::string> site;
  std::optional<std::string> host;
  /// How often it has been sent and not handed back.
  std::int64_t attempts = 0;
  /// Absent if it ended without a report.
  std::optional<std::int64_t> exit_code;
  /// Why it last changed state, if its command's exit does not say.
  std::string reason;
  /// Its end, if `output_cut`.
  std::string output;
  bool output_cut = false;
};
BOOST_DESCRIBE_STRUCT(WorkUnit, (WorkSpec),
                      (id, batch, owner, reservation, state, submitted, ended, site, host, attempts,
                       exit_code, reason, output, output_cut))

/// `work.stop` cancels what is left of a batch.
struct WorkStop {
  std::string batch;
  /// Units that have been sent get SIGINT instead, and end as their commands do.
  bool interrupt = false;
};
BOOST_DESCRIBE_STRUCT(WorkStop, (), (batch, interrupt))

struct WorkStopped {
  Count cancelled = 0;
  Count interrupted = 0;
};
BOOST_DESCRIBE_STRUCT(WorkStopped, (), (cancelled, interrupted))

/// Also the parameters of `work.count`. Only an administrator sees another's units.
struct WorkFilter {
  std::optional<std::string> owner;
  std::optional<ReservationId> reservation;
  std::optional<std::string> batch;
};
BOOST_DESCRIBE_STRUCT(WorkFilter, (), (owner, reservation, batch))

struct WorkListParams : WorkFilter {
  /// By default all.
  std::optional<std::vector<WorkState>> states;
  std::optional<std::int64_t> limit;
  std::optional<std::string> cursor;
};
BOOST_DESCRIBE_STRUCT(WorkListParams, (WorkFilter), (states, limit, cursor))

/// Oldest first. Long commands and outputs make a page shorter than its limit.
struct WorkPage {
  std::vector<WorkUnit> units;
  /// Null on the last page.
  std::optional<std::string> cursor;
};
BOOST_DESCRIBE_STRUCT(WorkPage, (), (units, cursor))

struct WorkCounts {
  Count queued = 0;
  Count sent = 0;
  Count done = 0;
  Count failed = 0;
  Count cancelled = 0;
  /// The last event that the counts include.
  std::int64_t seq = 0;
};
BOOST_DESCRIBE_STRUCT(WorkCounts, (), (queued, sent, done, failed, cancelled, seq))

/// Units have a sequence of events of their own, so that a million of them crowd out no event of a
/// reservation. The answer is `gone` if events after `after` have been pruned.
struct WorkEventsParams : WorkFilter {
  /// By default the newest.
  std::optional<std::int64_t> after;
  /// With no event to give, the broker waits this long for one.
  Duration wait{};
};
BOOST_DESCRIBE_STRUCT(WorkEventsParams, (WorkFilter), (after, wait))

BOOST_DEFINE_ENUM_CLASS(WorkStream, output, error)

struct WorkEvent {
  std::int64_t seq = 0;
  Instant time{};
  /// "work.sent", "work.queued" (again), "work.done", "work.failed" or "work.cancelled": the unit's
  /// new state. A unit ends exactly once. In a run, also "work.output".
  std::string type;
  std::string id;
  std::optional<std::string> site;
  std::optional<std::string> host;
  std::optional<std::int64_t> exit_code;
  std::optional<std::string> reason;
  std::optional<WorkStream> stream;
  std::optional<std::string> text;
};
BOOST_DESCRIBE_STRUCT(WorkEvent, (),
                      (seq, time, type, id, site, host, exit_code, reason, stream, text))

struct WorkEvents {
  std::vector<WorkEvent> events;
  /// The next call's `after`. It may have risen although `events` is empty.
  std::int64_t seq = 0;
};
BOOST_DESCRIBE_STRUCT(WorkEvents, (), (events, seq))

// ---- For sites: work.poll, work.request, work.output, work.report, work.release
//
// An agent keeps one `work.poll` open, and asks for work when that says there is some. Its commands
// die with it, and it keeps each report on disk until that is answered. After each connect it first
// polls with `complete`. So a unit that either side lost in a crash is sent again at once, and one
// that had ended is only reported.

/// Names one sending of one unit, even across ledgers. Never 0.
using Ticket = std::int64_t;

struct WorkPoll {
  /// Units that wait, run or are still to be reported. Naming one shows that its host lives.
  std::vector<Ticket> holding;
  /// The site holds no others, and has no `work.request` under way.
  bool complete = false;
  /// Whether units that are bound to no reservation are news.
  bool unbound = false;
  /// The last answer's. While there is nothing newer and nothing to stop, the broker holds back the
  /// answer: until the site's next poll, and never so long that a unit would count as lost.
  std::optional<std::int64_t> news;
};
BOOST_DESCRIBE_STRUCT(WorkPoll, (), (holding, complete, unbound, news))

struct WorkNews {
  /// Differs from the last whenever asking for work again is worth while, before `retry_after` too.
  std::int64_t news = 0;
  /// Of `holding`, those to end, forget and name no more: cancelled, counted or sent elsewhere.
  std::vector<Ticket> stop;
  /// Those to send SIGINT, once, and to report as usual.
  std::vector<Ticket> interrupt;
  /// Those that have begun, and have units queued for this site.
  std::vector<ReservationId> reservations;
  /// Whether unbound units are queued.
  bool unbound = false;
};
BOOST_DESCRIBE_STRUCT(WorkNews, (), (news, stop, interrupt, reservations, unbound))

/// A bound unit goes only to a node of its reservation, while that lasts. Keeping the commands that
/// run at once within the reservation's slots is the site's task.
struct WorkRequest {
  std::string host;
  double flops_per_second = 0;
  double iops_per_second = 0;
  Bytes disk_free = 0;
  double queued_seconds = 0;
  double high_water_seconds = 3600;
  /// Only this one's units.
  std::optional<ReservationId> reservation;
  /// No bound units.
  bool only_unbound = false;
  /// Of unbound units, only these users'.
  std::optional<std::vector<std::string>> owners;
  /// With 0, only units of a run, which wait for no slot. Nor do these count toward any mark.
  std::optional<Count> max_units;
  /// The site names what it holds in `work.poll`. Otherwise a unit counts as lost only after twice
  /// the time that the host should need for it and for all before it.
  bool polls = false;
};
BOOST_DESCRIBE_STRUCT(WorkRequest, (),
                      (host, flops_per_second, iops_per_second, disk_free, queued_seconds,
                       high_water_seconds, reservation, only_unbound, owners, max_units, polls))

struct WorkSiteHosts {
  std::string site;
  /// A host list.
  std::string hosts;
};
BOOST_DESCRIBE_STRUCT(WorkSiteHosts, (), (site, hosts))

/// A unit's place in a run.
struct WorkRank {
  /// From 0.
  Count rank = 0;
  Count size = 0;
  /// All nodes, in the order of their ranks.
  std::vector<WorkSiteHosts> nodes;
  /// The broker passes on this much of the unit's `work.output`.
  Bytes stream_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(WorkRank, (), (rank, size, nodes, stream_bytes))

struct WorkAssignment : WorkSpec {
  std::string id;
  Ticket ticket = 0;
  std::string owner;
  std::optional<ReservationId> reservation;
  /// The seconds that it counts toward the mark.
  double estimate = 0;
  /// The broker keeps this much of the end of a report's `output`.
  Bytes output_bytes = 0;
  std::optional<WorkRank> run;
};
BOOST_DESCRIBE_STRUCT(WorkAssignment, (WorkSpec),
                      (id, ticket, owner, reservation, estimate, output_bytes, run))

struct WorkReply {
  std::vector<WorkAssignment> units;
  /// These three come only with no units. A host that is over its mark gets no `message`.
  std::optional<std::string> priority;
  std::optional<Duration> retry_after;
  std::optional<std::string> message;
};
BOOST_DESCRIBE_STRUCT(WorkReply, (), (units, priority, retry_after, message))

/// The next three methods answer `not_found` for a unit that was never sent to the site, or has
/// since been handed back or sent again.
struct WorkHeld {
  std::string id;
  /// By default the unit's latest.
  std::optional<Ticket> ticket;
};
BOOST_DESCRIBE_STRUCT(WorkHeld, (), (id, ticket))

/// A piece of a run's output, in UTF-8. Send the pieces in order, and all before the report.
struct WorkOutput : WorkHeld {
  /// The bytes of the unit's earlier pieces, of both streams. It tells a repeat from a new piece.
  Bytes offset = 0;
  WorkStream stream = WorkStream::output;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(WorkOutput, (WorkHeld), (offset, stream, text))

struct WorkReport : WorkHeld {
  /// Required. As a shell gives it: 128 plus the number of a signal, 126 or 127 if it never
  /// started.
  std::optional<std::int64_t> exit_code;
  std::string output;
  /// The site has already dropped the start of `output`.
  bool output_cut = false;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(WorkReport, (WorkHeld), (exit_code, output, output_cut, reason))

/// Hands a unit back through no fault of its own, as when it gives way to a reservation. It keeps
/// its place in the queue, and the attempt does not count. A unit of a run fails instead.
struct WorkRelease : WorkHeld {
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(WorkRelease, (WorkHeld), (reason))

struct WorkReceipt {
  /// False if the call changed nothing: it was a repeat, or the unit had ended.
  bool counted = false;
};
BOOST_DESCRIBE_STRUCT(WorkReceipt, (), (counted))

}  // namespace tutti::api
