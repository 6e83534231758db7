#include <fmt/core.h>

#include <utility>

#include "cli/client/call.hpp"
#include "cli/client/reservations.hpp"
#include "cli/user/negotiated.hpp"
#include "cli/user/request_flags.hpp"
#include "cli/user/user_commands.hpp"
#include "cli/views/reservation_view.hpp"
#include "cli/views/story.hpp"
#include "cli/views/words.hpp"
#include "cli/work/work_commands.hpp"
#include "protocol/local_time.hpp"
#include "protocol/text.hpp"
#include "support/random.hpp"

namespace tutti::cli {
namespace {

bool has_other_distributions(const Request& request) {
  if (!request.sites) {
    return request.prefer == Prefer::sites;
  }
  return request.prefer != Prefer::start && request.sites->size() > 1 &&
         (request.single_site || !exact_total(*request.sites));
}

/// What `--prefer start` would give, if that can differ. It is asked before the booking, which
/// would otherwise stand in its own way.
std::optional<Reservation> earliest_alternative(Client& client, Request request) {
  constexpr Millis worth_waiting = std::chrono::seconds{2};
  if (request.start || !has_other_distributions(request)) {
    return std::nullopt;
  }
  request.prefer = Prefer::start;
  request.dry_run = true;
  request.explain = false;
  request.key.reset();
  const auto answer = client.try_call("reservation.create", to_json(request), worth_waiting);
  return answer ? std::optional(Reply<Reservation>(*answer).value) : std::nullopt;
}

/// "Now" moves on by up to `elapsed` between the two answers, and that is no gain.
void hint_at_alternative(const Reservation& booked, const Reservation& earliest, Millis elapsed) {
  const Duration gain = booked.start - earliest.start;
  if (gain > std::chrono::ceil<Duration>(elapsed) &&
      distribution_of(earliest) != distribution_of(booked)) {
    print_note(fmt::format("{} --prefer start could have begun {} sooner, at {}, on {}.\n",
                           paint(Tone::accent, "hint:", Channel::errors), roughly(gain),
                           format_local(earliest.start), printable(distribution_of(earliest))));
  }
}

/// The reservation once it is active, with what only the first answer tells.
json::value await_start(Client& client, const ReservationId& id, const json::object& booked) {
  json::value active = await_reservation(client, id, Milestone::start);
  for (const char* field : {"warnings", "negotiation"}) {
    if (const json::value* told = booked.if_contains(field)) {
      active.as_object()[field] = *told;
    }
  }
  return active;
}

/// Whoever is left in doubt needs the key to ask again.
json::value book(Client& client, const Request& request) {
  try {
    return client.call("reservation.create", to_json(request));
  } catch (const Failure& failure) {
    Error error = failure.error();
    if (request.key && !request.dry_run && is_outage(failure) && client.connections() > 0) {
      error.message += fmt::format(" To ask again without booking twice, give --key {}",
                                   shell_word(*request.key));
    }
    throw Failure(std::move(error));
  }
}

int reserve_nodes(const Arguments& arguments) {
  Request request = request_from(arguments);
  if (request.dry_run && arguments.has("--wait")) {
    Arguments::refuse("--wait", "A dry run books nothing to wait for.");
  }
  const bool runs = !arguments.trailing().empty();
  if (request.dry_run && runs) {
    Arguments::refuse("--dry-run", "It books nothing to run the command on.");
  }
  // With a key, the request can be sent again to whichever broker leads.
  if (!request.key && !request.dry_run) {
    request.key = support::random_text(26);
  }
  Client client(arguments);
  const Monotonic began = monotonic_clock();
  const auto earliest = earliest_alternative(client, request);
  Reply<Reservation> booked(
      negotiate(arguments, request.tasks ? "task" : "node", [&] { return book(client, request); }));
  if (const auto& id = booked.value.id; id && runs) {
    print_note(render_explanation(booked.value));
    for (const std::string& warning : booked.value.warnings) {
      print_warning(warning);
    }
    print_note(printable(fmt::format("Booked {}: {}.", id->text, distribution_of(booked.value))) +
               "\n");
    return run_everywhere(arguments, client, *id, Afterwards::release);
  }
  if (!arguments.json()) {
    print_reservation(booked.value);
  }
  if (earliest) {
    hint_at_alternative(booked.value, *earliest, monotonic_clock() - began);
  }
  std::string closing_words;
  if (const auto& id = booked.value.id; id && arguments.has("--wait")) {
    booked.raw = await_start(client, *id, booked.raw.as_object());
    closing_words = fmt::format("\n{} is active.\n", printable(id->text));
  }
  return present(arguments, booked, [&](const Reservation& /*shown*/) { return closing_words; });
}

}  // namespace

Command reserve_command() {
  std::vector<Option> options = request_options();
  options.push_back({"--wait", "", "Return only when the reservation has started"});
  options.push_back({"--no-labels", "", "With a command: leave out the site and the node"});
  return {.name = "reserve",
          .summary = "Book nodes or tasks at one or more sites, all for the same time",
          .details =
              "With --site, the first site gives as much as it can, even if that means "
              "waiting; --prefer start takes the earliest start instead. Without --site, any "
              "site will do, as early as can be.",
          .examples =
              {"tutti reserve --nodes 4 --duration 2h",
               "tutti reserve --nodes 24 --duration 5h --site sdsc --site ncsa:1- --explain",
               "tutti reserve --site a/gpu:2 --site b/cpu:64 --duration 6h --at 'tomorrow 9:00'",
               "tutti reserve --tasks 64 --memory-per-task 2GiB --duration 30m --wait",
               "tutti reserve --nodes 4 --duration 10m -- hostname",
               "tutti reserve --file job.toml --dry-run"},
          .options = with_negotiation_options(std::move(options)),
          .trailing = "Run this on every node, as 'tutti run' does, and then release them",
          .run = reserve_nodes};
}

}  // namespace tutti::cli
