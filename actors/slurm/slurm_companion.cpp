#include "actors/slurm/slurm_companion.hpp"

#include <fmt/format.h>

#include <utility>

#include "actors/runtime/children.hpp"
#include "actors/runtime/timer.hpp"
#include "actors/slurm/same_cluster.hpp"
#include "actors/slurm/slurm_command.hpp"
#include "protocol/text.hpp"
#include "sites/slurm/keeper.hpp"
#include "support/log.hpp"

namespace tutti::actors {
namespace {

sites::slurm::SlurmReply slurm_reply(const std::string& program, const support::Outcome& outcome) {
  sites::slurm::SlurmReply reply{.output = outcome.output, .timed_out = outcome.timed_out};
  if (outcome.truncated) {
    reply.failure = fmt::format("{} printed more than can be read", program);
  } else if (!outcome.ok()) {
    reply.failure = printable(fmt::format("{} {}", program, outcome.describe()));
  }
  return reply;
}

class SlurmCompanion final : public Companion {
 public:
  explicit SlurmCompanion(const CompanionHost& host)
      : site_(host.site),
        keeper_(site_.config()),
        children_(host.mailbox),
        timer_(host.mailbox, [this] { advance(read_clocks()); }) {
    for (sites::OutsideWish& wish : site_.outside_wishes()) {
      keeper_.on_wish(std::move(wish));
    }
    note_slurm_conf(site_, read_clocks());
    timer_.set_after(Millis{0});
  }

  void on_effects(const sites::SiteEffects& effects, Now now) override {
    for (const sites::OutsideWish& wish : effects.wishes) {
      keeper_.on_wish(wish);
    }
    if (site_.ready()) {
      keeper_.begin_sweeping();
    }
    advance(now);
  }

  void on_reload(Now now) override {
    keeper_.configure(site_.config());
    // The accounts may have changed.
    for (sites::OutsideWish& wish : site_.outside_wishes()) {
      keeper_.on_wish(std::move(wish));
    }
    advance(now);
  }

 private:
  void advance(Now now) {
    sites::slurm::KeeperEffects effects = keeper_.advance(now);
    if (effects.view) {
      site_.on_outside_view(std::move(*effects.view), now);
    }
    tell_availability(now);
    for (const sites::OutsideAnswer& answer : effects.answers) {
      site_.on_outside_answer(answer, now);
    }
    for (const auto& [id, reason] : effects.problems) {
      site_.set_problem(id, "slurm",
                        reason ? std::optional(Problem{.reason = *reason}) : std::nullopt, now);
    }
    for (const std::string& warning : effects.warnings) {
      support::log::warning("{}", warning);
    }
    if (effects.command) {
      run(std::move(*effects.command));
    }
    timer_.set(keeper_.next_deadline());
  }

  void tell_availability(Now now) {
    if (keeper_.unavailable() == unavailable_) {
      return;
    }
    unavailable_ = keeper_.unavailable();
    site_.set_unavailable(unavailable_, now);
    if (unavailable_) {
      support::log::warning("The site takes no new parts. {}", *unavailable_);
    } else {
      support::log::info("Slurm answers.");
    }
  }

  void run(sites::Argv argv) {
    support::log::debug("Running {}", fmt::join(argv, " "));
    const std::string program = argv.front();
    children_.run(slurm_command(std::move(argv), keeper_.config().slurm.value()),
                  [this, program](const support::Outcome& outcome) {
                    const Now now = read_clocks();
                    keeper_.on_reply(slurm_reply(program, outcome), now);
                    advance(now);
                  });
  }

  sites::Site& site_;
  sites::slurm::Keeper keeper_;
  /// As last told. Before its first view the site is unavailable without being told.
  std::optional<std::string> unavailable_ = keeper_.unavailable();
  Children children_;
  Timer timer_;
};

}  // namespace

std::unique_ptr<Companion> make_slurm_companion(const CompanionHost& host) {
  return std::make_unique<SlurmCompanion>(host);
}

}  // namespace tutti::actors
