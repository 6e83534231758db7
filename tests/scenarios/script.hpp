#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/world/narrator.hpp"
#include "tests/simulation/world/oracle.hpp"

namespace tutti::simulation {

/// Carries out the commands of a scenario. README.md beside this file lists them.
class Script : private Nature, private Observer {
 public:
  Script();

  /// Runs the command, and all that follows from it at once. Returns what happened.
  std::vector<std::string> run(const std::string& line);

 private:
  /// A command's words, and all from the first brace on.
  struct Line {
    std::vector<std::string> words;
    std::string json;
  };

  bool run_user_command(const Line& line);
  bool run_site_command(const Line& line);
  bool run_fault(const Line& line);
  bool run_other(const Line& line);
  void call(brokers::Command command);
  BrokerProcess* broker_named(const std::string& name);

  Mishap befalls_write(const std::string& process) override;
  bool repeats_message() override { return doubles_messages_; }
  bool misleads_dialling() override { return misleads_; }
  void on_heard_by_site(const std::string& site, const wire::ToSite& message) override;

  World world_{*this};
  Narrator narrator_{world_};
  Oracle oracle_{world_};
  std::int64_t calls_ = 0;
  std::map<std::string, Mishap> traps_;
  std::map<std::string, wire::Prepare> last_prepares_;
  std::optional<local::MemoryLedger> backup_;
  bool doubles_messages_ = false;
  bool misleads_ = false;
};

}  // namespace tutti::simulation
