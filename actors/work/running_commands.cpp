#include "actors/work/running_commands.hpp"

#include <condition_variable>
#include <csignal>
#include <limits>
#include <mutex>
#include <string>
#include <utility>

namespace tutti::actors {

struct RunningCommands::Running {
  void allow_reads(Count more) {
    const std::lock_guard lock(mutex);
    reads += more;
    allowed.notify_one();
  }

  /// On the process's thread.
  void await_read() {
    std::unique_lock lock(mutex);
    allowed.wait(lock, [this] { return reads > 0; });
    --reads;
  }

  std::mutex mutex;
  std::condition_variable allowed;
  Count reads = 0;
  /// Last, since its thread uses the rest.
  std::unique_ptr<support::Process> process;
};

RunningCommands::RunningCommands(Mailbox mailbox, Handlers handlers)
    : mailbox_(std::move(mailbox)), handlers_(std::move(handlers)) {}

RunningCommands::~RunningCommands() {
  for (const auto& [ticket, running] : running_) {
    running->allow_reads(std::numeric_limits<Count>::max() / 2);
    nudge(ticket, sites::work::Nudge::kill);
  }
  const Monotonic deadline = read_clocks().monotonic + sites::work::grace;
  for (const auto& [ticket, running] : running_) {
    running->process->wait_for(deadline - read_clocks().monotonic);
  }
}

void RunningCommands::launch(api::Ticket ticket, support::Command command) {
  Running& running = *running_.emplace(ticket, std::make_unique<Running>()).first->second;
  command.on_output = [this, ticket, &running](support::Stream from, std::string_view bytes) {
    const auto stream =
        from == support::Stream::output ? api::WorkStream::output : api::WorkStream::error;
    mailbox_.post([this, ticket, stream, text = std::string(bytes)] {
      handlers_.on_output(ticket, stream, text);
    });
    running.await_read();
  };
  running.process = std::make_unique<support::Process>(
      std::move(command), [this, ticket](const support::Outcome& outcome) {
        mailbox_.post([this, ticket, outcome] {
          running_.erase(ticket);
          handlers_.on_exit(ticket, outcome);
        });
      });
}

void RunningCommands::nudge(api::Ticket ticket, sites::work::Nudge nudge) {
  using sites::work::Nudge;
  const auto found = running_.find(ticket);
  if (found == running_.end()) {
    return;
  }
  support::Process& process = *found->second->process;
  switch (nudge) {
    case Nudge::read_on:
      return found->second->allow_reads(1);
    case Nudge::interrupt:
      return process.send("INT\n");
    case Nudge::terminate:
      return process.send("TERM\n");
    case Nudge::kill:
      process.send("KILL\n");
      return process.signal(SIGTERM);
    case Nudge::kill_launcher:
      return process.kill();
  }
}

}  // namespace tutti::actors
