#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "cli/framework/command.hpp"
#include "protocol/json.hpp"
#include "protocol/reservation.hpp"

// What `reserve`, `extend` and `change` share.

namespace tutti::cli {

/// `options`, then --dry-run, --explain and the options that find the broker.
std::vector<Option> with_negotiation_options(std::vector<Option> options);

/// The result of `call`. A refusal that brings its negotiation has that told before it is passed
/// on, in counts of `unit`.
json::value negotiate(const Arguments& arguments, std::string_view unit,
                      const std::function<json::value()>& call);

/// For people: its negotiation if it has one, itself, and its warnings on standard error.
void print_reservation(const Reservation& reservation);

/// As JSON, or for people. Returns the exit status.
int present_reservation(const Arguments& arguments, const json::value& reservation);

}  // namespace tutti::cli
