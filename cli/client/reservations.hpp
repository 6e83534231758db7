#pragma once

#include <optional>

#include "cli/client/client.hpp"
#include "protocol/api.hpp"

// What several commands need to know of reservations. Results are the API's JSON.

namespace tutti::cli {

json::value get_reservation(Client& client, const ReservationId& id);

/// Every page as one, or only the first if `params` has a limit.
json::value call_for_pages(Client& client, std::string_view method, json::value params,
                           std::string_view items);
json::value list_reservations(Client& client, const api::ListParams& params);

/// Adds to the duration, once, whatever others change meanwhile and whichever broker answers.
/// `change` gives the id, and perhaps `if_version`, `dry_run` and `explain`.
json::value extend_reservation(Client& client, Change change, Duration addition);

enum class Milestone { start, end };

/// Returns the reservation once it is active, or once it has finished. Throws `Failure` (conflict)
/// if it never will be, or `limit` passes first.
json::value await_reservation(Client& client, const ReservationId& id, Milestone milestone,
                              std::optional<Duration> limit = std::nullopt);

}  // namespace tutti::cli
