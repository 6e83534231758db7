#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/reservation.hpp"

// Formats for other programs to read.

namespace tutti::cli {

/// iCalendar (RFC 5545), with one event for each reservation.
std::string render_ical(const std::vector<Reservation>& reservations, Instant now);

/// A CSV field (RFC 4180) that a spreadsheet takes as text, never as a formula.
std::string csv_text(std::string_view text);

}  // namespace tutti::cli
