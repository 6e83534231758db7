#include "cli/broker/ledger_commands.hpp"

#include <fmt/core.h>

#include <utility>

#include "brokers/ledger/copying.hpp"
#include "brokers/ledger/database.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/json_codec.hpp"
#include "protocol/text.hpp"

namespace tutti::cli {
namespace {

int show_ledger_copy(const Arguments& arguments, const brokers::Copied& rows, const std::string& to,
                     std::string_view advice) {
  const std::string name = brokers::describe_location(to);
  if (arguments.json()) {
    print_json(json::object{{"ledger", name}, {"rows", to_json(rows)}});
  } else {
    print(fmt::format("Copied the ledger, with {} and {}, to {}.\n{}\n",
                      counted(rows.at("bookings"), "reservation"),
                      counted(rows.at("tokens"), "token"), printable(name), advice));
  }
  return 0;
}

}  // namespace

std::vector<Command> ledger_commands(const std::vector<Option>& options,
                                     const std::function<std::string(const Arguments&)>& locate) {
  Command backup{
      .name = "backup",
      .summary = "Copy the ledger to a file, while the broker runs or not",
      .details =
          "The copy shows one moment, and is a SQLite ledger whichever engine the broker uses.",
      .examples = {"tutti broker backup /srv/backups/ledger-monday.sqlite --state /var/lib/tutti"},
      .options = {{.name = "FILE", .help = "A file that does not exist yet", .required = true}},
      .run = [locate](const Arguments& arguments) {
        const std::string& file = arguments.required("FILE");
        return show_ledger_copy(arguments, brokers::back_up_ledger(locate(arguments), file), file,
                                "To restore it, start a broker with a copy of it as --ledger.");
      }};
  Command migrate{
      .name = "migrate",
      .summary = "Move the whole ledger to another database",
      .details =
          "Stop the broker first. The old ledger is kept, but no broker will start on it again. "
          "Tokens stay good, and the sites notice nothing.",
      .examples = {"tutti broker migrate --to postgresql://tutti@db.example.org/tutti"},
      .options = {{.name = "--to",
                   .value = "URL",
                   .help = "An empty PostgreSQL database, or a new SQLite file",
                   .required = true}},
      .run = [locate](const Arguments& arguments) {
        const std::string& to = arguments.required("--to");
        return show_ledger_copy(arguments, brokers::migrate_ledger(locate(arguments), to), to,
                                "Start the broker with that as --ledger.");
      }};
  backup.options.insert(backup.options.end(), options.begin(), options.end());
  migrate.options.insert(migrate.options.end(), options.begin(), options.end());
  return {std::move(backup), std::move(migrate)};
}

}  // namespace tutti::cli
