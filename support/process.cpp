#include "support/process.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "support/process_launch.hpp"

namespace tutti::support {

std::string Outcome::describe() const {
  if (!start_error.empty()) {
    return "did not start: " + start_error;
  }
  if (timed_out) {
    return "ran out of time and was killed";
  }
  const std::string ending = signal != 0 ? fmt::format("was killed by signal {}", signal)
                                         : fmt::format("exited with status {}", exit_code);
  std::string_view line = errors;
  line = line.substr(0, line.find_last_not_of(" \r\n") + 1);
  line = line.substr(line.find_last_of('\n') + 1).substr(0, 400);
  return line.empty() ? ending : fmt::format("{}: {}", ending, line);
}

/// The thread that starts one child, reads its output and reaps it.
class Process::Watcher {
 public:
  enum class Phase { starting, running, ended };

  Watcher(Command command, std::function<void(const Outcome&)> on_exit)
      : command_(std::move(command)), on_exit_(std::move(on_exit)), thread_([this] { live(); }) {}

  ~Watcher() { signal(SIGKILL); }

  int id() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return phase_ != Phase::starting; });
    return id_;
  }

  void signal(int number) {
    const std::lock_guard lock(mutex_);
    if (phase_ == Phase::starting) {
      early_signals_.push_back(number);
    } else if (phase_ == Phase::running) {
      ::kill(-id_, number);
    }
  }

  /// Gives the descriptor to wait on if some input is still unsent, or else -1.
  int send(std::string_view text) {
    const std::lock_guard lock(mutex_);
    unsent_ += text;
    if (input_ && !unsent_.empty()) {
      const ssize_t count =
          ::send(input_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count >= 0 || errno != EAGAIN) {
        unsent_.erase(0, count >= 0 ? static_cast<std::size_t>(count) : unsent_.size());
      }
    }
    return unsent_.empty() ? -1 : input_.get();
  }

  bool await_end(std::optional<std::chrono::milliseconds> limit) {
    std::unique_lock lock(mutex_);
    const auto ended = [this] { return phase_ == Phase::ended; };
    if (limit) {
      return changed_.wait_for(lock, *limit, ended);
    }
    changed_.wait(lock, ended);
    return true;
  }

  Outcome so_far() {
    const std::lock_guard lock(mutex_);
    return outcome_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void live() {
    if (std::optional<Launched> child = start()) {
      const bool in_time = follow(*child);
      reap(in_time);
    }
    changed_.notify_all();
    if (on_exit_) {
      on_exit_(outcome_);
    }
  }

  std::optional<Launched> start() {
    try {
      Launched child = launch(command_);
      const std::lock_guard lock(mutex_);
      id_ = child.id;
      input_ = std::move(child.input);
      phase_ = Phase::running;
      for (const int number : early_signals_) {
        ::kill(-id_, number);
      }
      changed_.notify_all();
      return child;
    } catch (const std::runtime_error& error) {
      const std::lock_guard lock(mutex_);
      outcome_ = {.exit_code = 127, .start_error = error.what()};
      phase_ = Phase::ended;
      return std::nullopt;
    }
  }

  /// Reads until the child exits, or gives false when its time is up. The end of its pipes would
  /// not do as a sign: a daemon that it leaves behind may hold them for ever.
  bool follow(Launched& child) {
    const Descriptor exit_notice(static_cast<int>(::syscall(SYS_pidfd_open, child.id, 0)));
    const Clock::time_point began = Clock::now();
    while (true) {
      const bool exited = has_exited();
      read_available(child.pipes[0], Stream::output);
      read_available(child.pipes[1], Stream::errors);
      // Kernels before 5.3 give no notice, so there we look again now and then.
      std::chrono::milliseconds pause{exit_notice ? 3'600'000 : 20};
      if (command_.time_limit) {
        pause = std::min(pause, std::chrono::ceil<std::chrono::milliseconds>(
                                    began + *command_.time_limit - Clock::now()));
      }
      if (exited || pause.count() <= 0) {
        return exited;
      }
      std::array<pollfd, 4> watched{{{.fd = send({}), .events = POLLOUT},
                                     {.fd = child.pipes[0].get(), .events = POLLIN},
                                     {.fd = child.pipes[1].get(), .events = POLLIN},
                                     {.fd = exit_notice.get(), .events = POLLIN}}};
      ::poll(watched.data(), watched.size(), static_cast<int>(pause.count()));
    }
  }

  /// Leaves the child unreaped, so that its id stays ours.
  bool has_exited(int flags = WNOHANG) const {
    siginfo_t state{};
    return ::waitid(P_PID, static_cast<id_t>(id_), &state, WEXITED | WNOWAIT | flags) != 0 ||
           state.si_pid != 0;
  }

  /// One read takes all that a pipe of the usual size holds.
  void read_available(Descriptor& pipe, Stream stream) {
    const ssize_t count = pipe ? ::read(pipe.get(), chunk_.data(), chunk_.size()) : -1;
    if (count == 0) {
      pipe.close();
    }
    if (count <= 0) {
      return;
    }
    const std::string_view text(chunk_.data(), static_cast<std::size_t>(count));
    if (command_.on_output) {
      command_.on_output(stream, text);
    }
    const std::lock_guard lock(mutex_);
    std::string& kept = stream == Stream::output ? outcome_.output : outcome_.errors;
    const std::size_t room = command_.output_limit - kept.size();
    kept += text.substr(0, room);
    outcome_.truncated = outcome_.truncated || text.size() > room;
  }

  void reap(bool in_time) {
    if (!in_time || command_.kill_leftovers) {
      ::kill(-id_, SIGKILL);
    }
    has_exited(0);
    const std::lock_guard lock(mutex_);
    int status = 0;
    const bool known = ::waitpid(id_, &status, 0) == id_;
    input_.close();
    outcome_.timed_out = !in_time;
    outcome_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome_.exit_code = outcome_.signal != 0 ? 128 + outcome_.signal
                         : known              ? WEXITSTATUS(status)
                                              : 127;
    phase_ = Phase::ended;
  }

  const Command command_;
  const std::function<void(const Outcome&)> on_exit_;
  std::vector<char> chunk_ = std::vector<char>(65'536);
  std::mutex mutex_;
  std::condition_variable changed_;
  Phase phase_ = Phase::starting;
  int id_ = 0;
  std::vector<int> early_signals_;
  Descriptor input_;
  std::string unsent_ = command_.input_stays_open ? command_.input : std::string();
  Outcome outcome_;
  /// Last, so that it starts after the rest is made and is joined before the rest goes.
  std::jthread thread_;
};

Process::Process(Command command, std::function<void(const Outcome&)> on_exit)
    : watcher_(std::make_unique<Watcher>(std::move(command), std::move(on_exit))) {}

Process::~Process() = default;

int Process::id() const { return watcher_->id(); }

bool Process::running() const { return !watcher_->await_end(std::chrono::milliseconds{0}); }

void Process::signal(int number) { watcher_->signal(number); }

void Process::kill() { signal(SIGKILL); }

void Process::send(std::string_view text) { watcher_->send(text); }

Outcome Process::wait() const {
  watcher_->await_end(std::nullopt);
  return watcher_->so_far();
}

std::optional<Outcome> Process::wait_for(std::chrono::milliseconds limit) const {
  return watcher_->await_end(limit) ? std::optional(watcher_->so_far()) : std::nullopt;
}

std::string Process::output() const { return watcher_->so_far().output; }

std::string Process::errors() const { return watcher_->so_far().errors; }

void allow_many_descriptors() {
  rlimit descriptors{};
  if (::getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
  }
}

Outcome run(Command command) { return Process(std::move(command)).wait(); }

}  // namespace tutti::support
