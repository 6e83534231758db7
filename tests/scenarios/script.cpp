#include "tests/scenarios/script.hpp"

#include <iterator>
#include <sstream>

#include "protocol/hostlist.hpp"
#include "protocol/json_codec.hpp"
#include "protocol/time_text.hpp"

namespace tutti::simulation {
namespace {

/// Shorter than any time-out.
constexpr Millis moment{10};

/// Lets a scenario write "01:00" for that time on its first day.
json::object parameters_of(const std::string& text) {
  json::object parameters = parse_json(text).as_object();
  for (const char* field : {"start", "earliest_start", "latest_end"}) {
    if (json::value* time = parameters.if_contains(field)) {
      *time = "2027-01-05T" + std::string(time->as_string()) + ":00Z";
    }
  }
  return parameters;
}

}  // namespace

Script::Script() { world_.stage.observers.push_back(this); }

std::vector<std::string> Script::run(const std::string& text) {
  const std::size_t brace = std::min(text.find('{'), text.size());
  std::istringstream words(text.substr(0, brace));
  Line line{{std::istream_iterator<std::string>(words), {}}, text.substr(brace)};
  const bool briefly = line.words.at(0) == "briefly";
  if (briefly) {
    line.words.erase(line.words.begin());
  }
  narrator_.detail = briefly ? Narrator::Detail::outcomes : Narrator::Detail::protocol;
  require(run_user_command(line) || run_site_command(line) || run_fault(line) || run_other(line),
          "no such command: ", text);
  world_.run_for(moment);
  return narrator_.take_lines();
}

bool Script::run_user_command(const Line& line) {
  const std::string& verb = line.words.at(0);
  if (verb == "book") {
    call(from_json<Request>(parameters_of(line.json)));
  } else if (verb == "change") {
    json::object parameters = parameters_of(line.json);
    parameters["id"] = narrator_.id_of(line.words.at(1)).text;
    call(from_json<Change>(parameters));
  } else if (verb == "cancel") {
    call(brokers::Cancel{narrator_.id_of(line.words.at(1))});
  } else if (verb == "settle") {
    call(brokers::SettleSite{line.words.at(1)});
  } else {
    return false;
  }
  return true;
}

bool Script::run_site_command(const Line& line) {
  const std::vector<std::string>& words = line.words;
  if (words.size() < 3 || !world_.sites.contains(words[1])) {
    return false;
  }
  SiteProcess& site = world_.sites.at(words[1]);
  if (words[0] == "mark") {
    site.administer({}, sites::MarkNodes{words[2], enum_from_name<NodeState>(words.at(3)).value()});
  } else if (words[0] == "release") {
    site.administer({}, sites::ReleaseParts{{narrator_.id_of(words[2])}, "Needed at home."});
  } else if (words[0] == "skew") {
    site.set_skew(Duration{std::stoi(words[2])});
  } else {
    return false;
  }
  return true;
}

bool Script::run_fault(const Line& line) {
  if (line.words.size() < 2) {
    return false;
  }
  const std::string& verb = line.words[0];
  const std::string& name = line.words[1];
  BrokerProcess* broker = broker_named(name);
  if (verb == "crash") {
    broker != nullptr ? broker->crash() : world_.sites.at(name).crash();
  } else if (verb == "start") {
    broker != nullptr ? world_.start(*broker) : world_.sites.at(name).start();
  } else if (verb == "trap") {
    const std::map<std::string, Mishap> mishaps{{"before-write", Mishap::crash_before_write},
                                                {"after-write", Mishap::crash_after_write},
                                                {"disk-full", Mishap::write_fails}};
    traps_[name] = mishaps.at(line.words.at(2));
  } else if (verb == "pause") {
    world_.stage.scheduler.pause(name + "/");
  } else if (verb == "resume") {
    world_.stage.scheduler.resume(name + "/");
  } else if (verb == "cut") {
    world_.isolated.insert(name);
    world_.sites.at(name).sever_link();
  } else if (verb == "mend") {
    world_.isolated.erase(name);
  } else if (verb == "wipe" && name == "ledger") {
    world_.replace_ledger(local::MemoryLedger("second"));
    oracle_.excuse_ledger();
  } else if (verb == "wipe") {
    oracle_.excuse_site(name);
    world_.sites.at(name).wipe();
  } else if (verb == "replay-prepare") {
    world_.sites.at(name).hear(wire::Prepare(last_prepares_.at(name)));
  } else {
    return false;
  }
  return true;
}

bool Script::run_other(const Line& line) {
  const std::string& verb = line.words.at(0);
  if (verb == "grid") {
    world_.start(world_.broker);
    for (auto hosts = line.words.begin() + 1; hosts != line.words.end(); ++hosts) {
      const sites::PoolConfig pool{.name = "main", .nodes = expand_hostlist(*hosts)};
      world_.add_site({.name = hosts->substr(0, 1), .pools = {pool}}).start();
    }
    world_.run_for(Duration{4});
    narrator_.take_lines();
  } else if (verb == "wait") {
    world_.run_for(parse_duration(line.words.at(1)));
  } else if (verb == "backup") {
    backup_ = world_.ledger;
  } else if (verb == "restore") {
    world_.replace_ledger(backup_.value());
    oracle_.excuse_ledger();
  } else if (verb == "double-messages") {
    doubles_messages_ = true;
  } else if (verb == "dial-old-leader") {
    misleads_ = true;
  } else if (verb == "show") {
    narrator_.describe_state();
  } else if (verb == "at-rest") {
    narrator_.describe_state();
    oracle_.check_at_rest();
  } else {
    return false;
  }
  return true;
}

void Script::call(brokers::Command command) {
  world_.reachable_broker().call(static_cast<brokers::CallId>(++calls_),
                                 {.name = "ada", .admin = true}, std::move(command));
}

BrokerProcess* Script::broker_named(const std::string& name) {
  if (name == "broker") {
    return &world_.broker;
  }
  return name == "standby" ? &world_.standby : nullptr;
}

Mishap Script::befalls_write(const std::string& process) {
  const auto trap = traps_.extract(process);
  return trap ? trap.mapped() : Mishap::none;
}

void Script::on_heard_by_site(const std::string& site, const wire::ToSite& message) {
  if (const auto* prepare = std::get_if<wire::Prepare>(&message)) {
    last_prepares_.insert_or_assign(site, *prepare);
  }
}

}  // namespace tutti::simulation
