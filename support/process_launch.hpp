#pragma once

#include <array>

#include "support/files.hpp"
#include "support/process.hpp"

namespace tutti::support {

/// A child that has started, as `Process` watches it.
struct Launched {
  int id = 0;
  /// By `Stream`: the ends to read, which do not block.
  std::array<Descriptor, 2> pipes;
  /// A socket, if its input stays open.
  Descriptor input;
};

/// Forks and executes. Throws `std::runtime_error` if the program could not be started.
/// Call it on a thread kept for the purpose: the kernel kills the child when that thread ends, and
/// the thread's signals stay blocked.
Launched launch(const Command& command);

}  // namespace tutti::support
