#pragma once

#include <cstddef>
#include <string>

namespace tutti::cli {

/// What gzip packed into `bytes`, or else `bytes` themselves. Throws `support::TextError` if they
/// are damaged, or unpack to more than `max_bytes`.
std::string unpack_if_gzipped(std::string bytes, std::size_t max_bytes);

}  // namespace tutti::cli
