#pragma once

#include <array>
#include <csignal>
#include <optional>

#include "support/files.hpp"

namespace tutti::actors {

/// Brings SIGTERM, SIGINT, SIGHUP and requests to stop to the one thread that waits for them, and
/// ignores SIGPIPE and SIGXFSZ so that failed writes are errors. One at a time in a process.
class Signals {
 public:
  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  /// From any thread.
  void request_stop(int exit_status);

  /// Blocks. Gives the status to exit with, or nothing for a SIGHUP.
  std::optional<int> wait();

 private:
  static constexpr std::array taken_over{SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ};

  support::Descriptor read_end_;
  support::Descriptor write_end_;
  std::array<struct sigaction, taken_over.size()> previous_{};
};

}  // namespace tutti::actors
