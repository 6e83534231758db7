#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "tests/integration/harness/waiting.hpp"

namespace tutti::harness {

using Words = std::vector<std::string>;

/// This build's `tutti` with these arguments, in UTC and with none of the caller's logins.
support::Command tutti_invocation(const Words& arguments);

/// Runs it to its end.
support::Outcome run_tutti(const Words& arguments);

/// A daemon prints its log as it is destroyed if this says so, or if an exception is passing.
void show_logs_if(std::function<bool()> failed);

/// A long-running child that can be stopped in every way and started again. It never outlives this
/// object, nor this process. Use it from one thread at a time.
class Daemon {
 public:
  /// Does not start it.
  Daemon(std::string label, support::Command command);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  virtual ~Daemon();

  /// Returns once it is ready.
  void start();
  /// SIGTERM. Gives the exit status.
  int stop();
  /// SIGKILL.
  void kill();
  /// `kill`, then `start`.
  void restart();
  /// SIGSTOP and SIGCONT.
  void freeze();
  void thaw();
  void signal(int number);

  /// For the next `start`.
  support::Command& command() { return command_; }

  bool running() const { return process_ && process_->running(); }
  int process_id() const { return process_->id(); }
  std::int64_t resident_bytes() const;
  /// Of all its threads.
  std::chrono::nanoseconds cpu_time() const;

  /// Of the present run.
  std::string output() const { return process_->output(); }
  /// Standard error, over all runs.
  std::string log() const;
  void wait_for_log(std::string_view text) const;

 protected:
  virtual bool is_ready() { return true; }

 private:
  std::string label_;
  support::Command command_;
  mutable std::mutex log_mutex_;
  std::string log_;
  std::unique_ptr<support::Process> process_;
};

}  // namespace tutti::harness
