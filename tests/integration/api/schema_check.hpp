#pragma once

#include <boost/json.hpp>
#include <string>

#include "protocol/json.hpp"

namespace tutti::harness {

/// Where `value` first departs from `schema`, which is part of the OpenRPC `document`. Empty if it
/// does not. Stricter than JSON Schema: a field that is not described is a departure.
std::string schema_departure(const json::value& value, const json::value& schema,
                             const json::value& document);

}  // namespace tutti::harness
