#pragma once

#include <stdexcept>

namespace tutti {

/// Checked in every build: to stop is safer than to book on from a state that cannot be.
/// Nothing catches the exception but a test, or the actor runtime, which ends the process.
inline void invariant(bool holds, const char* statement) {
  if (!holds) [[unlikely]] {
    throw std::logic_error(statement);
  }
}

}  // namespace tutti
