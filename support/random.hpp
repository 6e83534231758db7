#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// From the kernel's generator, so fit for secrets. Safe from any thread.

namespace tutti::support {

std::string random_bytes(std::size_t count);

/// Evenly from 0 to `bound` - 1.
std::uint64_t random_below(std::uint64_t bound);

/// `length` characters, each drawn evenly. The default alphabet has 32 that cannot be mistaken.
std::string random_text(std::size_t length,
                        std::string_view alphabet = "0123456789abcdefghjkmnpqrstvwxyz");

}  // namespace tutti::support
