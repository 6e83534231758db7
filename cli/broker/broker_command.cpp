#include "cli/broker/broker_command.hpp"

#include <fmt/core.h>

#include <utility>

#include "actors/broker/broker.hpp"
#include "brokers/ledger/database.hpp"
#include "cli/broker/ledger_commands.hpp"
#include "cli/output/terminal.hpp"
#include "cli/service/options.hpp"
#include "protocol/text.hpp"

namespace tutti::cli {
namespace {

/// All that it takes to find a broker's ledger.
std::vector<Option> ledger_options() {
  return {{"--config", "FILE", "The broker's file"},
          state_option("broker"),
          {"--ledger", "URL",
           "A postgresql:// URL or a SQLite file (default: ledger.sqlite in the state folder)"}};
}

brokers::BrokerConfig broker_config(const Arguments& arguments) {
  const std::optional<std::string> file = arguments.text("--config");
  brokers::BrokerConfig config = file ? brokers::read_broker_file(*file) : brokers::BrokerConfig();
  std::string& location = config.ledger.location;
  location = arguments.text("--ledger").value_or(location);
  if (location.empty()) {
    location = state_folder(arguments, "broker") / brokers::default_ledger_file;
  }
  // Refuses a malformed URL now, where waiting for its server would never end.
  brokers::describe_location(location);
  return config;
}

int serve_as_broker(const Arguments& arguments) {
  configure_log(arguments);
  brokers::BrokerConfig config = broker_config(arguments);
  if (const auto address = arguments.parsed("--listen", actors::transport::parse_address)) {
    config.listen = address->text();
  }
  config.allow_plaintext = config.allow_plaintext || arguments.has("--allow-plaintext");
  const auto announce = [as_json = arguments.json()](const actors::transport::Url& url) {
    if (as_json) {
      print_json({{"listening", url.text()}});
    } else {
      print(fmt::format("listening on {}\n", url.text()));
    }
  };
  return actors::broker::run_broker({.state_folder = state_folder(arguments, "broker"),
                                     .config = std::move(config),
                                     .new_admin_token = arguments.has("--new-admin-token"),
                                     .on_listening = announce});
}

int check_broker_file(const Arguments& arguments) {
  brokers::BrokerConfig config = brokers::read_broker_file(arguments.required("--config"));
  const auto server = actors::broker::resolve_addresses(config);
  const actors::transport::Url url{server.certificate.has_value(), server.address};
  const std::string ledger = config.ledger.location.empty()
                                 ? brokers::default_ledger_file
                                 : brokers::describe_location(config.ledger.location);
  if (arguments.json()) {
    print_json({{"listen", url.text()}, {"ledger", ledger}});
  } else {
    print(printable(
              fmt::format("The file is valid. The broker would listen on {}, with the ledger {}.",
                          url.text(), ledger)) +
          "\n");
  }
  return 0;
}

std::vector<Command> broker_subcommands() {
  std::vector<Command> commands = ledger_commands(ledger_options(), [](const Arguments& arguments) {
    return broker_config(arguments).ledger.location;
  });
  commands.push_back(
      {.name = "check",
       .summary = "Check the broker's file, and start nothing",
       .details = "It opens neither the certificate nor the ledger.",
       .examples = {"tutti broker check --config broker.toml"},
       .options =
           {{.name = "--config", .value = "FILE", .help = "The broker's file", .required = true}},
       .run = check_broker_file});
  return commands;
}

}  // namespace

Command broker_command() {
  std::vector<Option> options = ledger_options();
  options.insert(
      options.end(),
      {{"--listen", "HOST:PORT",
        "Where to listen (default: 127.0.0.1:7420). Port 0 picks a free one"},
       {"--allow-plaintext", "", "Listen without TLS on an address other than loopback"},
       {"--new-admin-token", "", "Write a new admin.token, for when the last one is lost"}});
  return {.name = "broker",
          .summary = "Run the broker that users and sites connect to",
          .details =
              "On its first start it writes an administrator's token to admin.token in its state "
              "folder. Flags outrank the file. Of several brokers on one PostgreSQL ledger, one "
              "leads and the others stand by. SIGHUP reads the certificate again. SIGTERM stops "
              "the broker, and its reservations stay booked.",
          .examples = {"tutti broker", "tutti broker --config /etc/tutti/broker.toml",
                       "tutti broker --ledger postgresql://db.example.org/tutti"},
          .options = with_log_options(std::move(options)),
          .run = serve_as_broker,
          .subcommands = broker_subcommands()};
}

}  // namespace tutti::cli
