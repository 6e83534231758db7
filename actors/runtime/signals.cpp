#include "actors/runtime/signals.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

namespace tutti::actors {
namespace {

/// The pipe carries exit statuses, and this.
constexpr int hangup_notice = -1;

std::atomic<int> signal_pipe{-1};

void write_notice(int pipe, int notice) {
  const int interrupted_errno = errno;
  [[maybe_unused]] const ssize_t written = ::write(pipe, &notice, sizeof notice);
  errno = interrupted_errno;
}

void forward_signal(int number) { write_notice(signal_pipe, number == SIGHUP ? hangup_notice : 0); }

}  // namespace

Signals::Signals() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    support::throw_system_error("Cannot make a pipe");
  }
  read_end_ = support::Descriptor(ends[0]);
  write_end_ = support::Descriptor(ends[1]);
  ::fcntl(write_end_.get(), F_SETFL, O_NONBLOCK);
  signal_pipe = write_end_.get();
  for (std::size_t index = 0; index < taken_over.size(); ++index) {
    const int number = taken_over.at(index);
    struct sigaction action{};
    action.sa_handler = number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : forward_signal;
    action.sa_flags = SA_RESTART;
    ::sigaction(number, &action, &previous_.at(index));
  }
}

Signals::~Signals() {
  for (std::size_t index = 0; index < taken_over.size(); ++index) {
    ::sigaction(taken_over.at(index), &previous_.at(index), nullptr);
  }
  signal_pipe = -1;
}

void Signals::request_stop(int exit_status) { write_notice(write_end_.get(), exit_status); }

std::optional<int> Signals::wait() {
  int notice = 0;
  while (::read(read_end_.get(), &notice, sizeof notice) < 0) {
    if (errno != EINTR) {
      support::throw_system_error("Cannot wait for a signal");
    }
  }
  return notice == hangup_notice ? std::nullopt : std::optional(notice);
}

}  // namespace tutti::actors
