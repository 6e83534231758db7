#pragma once

#include <string>
#include <string_view>

#include "protocol/ids.hpp"
#include "protocol/time.hpp"

// Parsers throw `Failure` (invalid), with the spellings that would be right.

namespace tutti {

/// Any offset. A fraction of a second is dropped.
Instant parse_rfc3339(std::string_view text);

/// "2027-01-05T01:00:00Z".
std::string format_rfc3339(Instant instant);

/// "90s", "1h30m", "1.5h", "2d", "1w", "05:00:00" or "1-12:00:00".
Duration parse_duration(std::string_view text);

/// "1h30m": a spelling that `parse_duration` reads back.
std::string format_duration(Duration duration);

/// "512", "64GiB" or "1.5TB".
Bytes parse_size(std::string_view text);
std::string format_size(Bytes bytes);

}  // namespace tutti
