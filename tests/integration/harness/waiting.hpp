#pragma once

#include <functional>
#include <string_view>

#include "protocol/time.hpp"
#include "tests/fixtures/eventually.hpp"

/// Real brokers and agents for tests and benchmarks. Start at grid.hpp. Whatever goes wrong in here
/// throws, which fails a test with the reason.
namespace tutti::harness {

/// Long enough for a loaded machine under a sanitizer. Only a test that fails waits so long.
inline constexpr Millis patience{60'000};

using fixtures::eventually;

/// As `eventually`, but throws "Gave up waiting until WHAT".
void wait_until(std::string_view what, const std::function<bool()>& condition,
                Millis limit = patience);

}  // namespace tutti::harness
