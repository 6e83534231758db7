#include "cli/framework/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <iterator>
#include <utility>

#include "protocol/text.hpp"

namespace tutti::cli {
namespace {

using Words = std::vector<std::string>;

template <class Named>
Words names_of(const std::vector<Named>& all) {
  Words names;
  std::ranges::transform(all, std::back_inserter(names), &Named::name);
  return names;
}

bool takes_value(const Command& command, const std::string& flag) {
  const auto option = std::ranges::find_if(
      command.options, [&](const Option& each) { return each.name == flag || each.alias == flag; });
  if (option != command.options.end()) {
    return !option->value.empty();
  }
  return std::ranges::any_of(command.subcommands,
                             [&](const Command& below) { return takes_value(below, flag); });
}

[[noreturn]] void refuse_usage(const std::string& path, std::string_view sentence) {
  throw Failure(Reason::invalid, fmt::format("{} See '{} --help'.", sentence, path));
}

/// Takes the command's names out of `words`. Flags may stand before them, too.
const Command& find_command(const Command& root, Words& words, std::string& path) {
  const Command* command = &root;
  for (std::size_t at = 0; at < words.size() && !command->subcommands.empty();) {
    const std::string& word = words[at];
    if (word.starts_with('-')) {
      at += takes_value(*command, word) ? 2 : 1;
      continue;
    }
    const auto below = std::ranges::find(command->subcommands, word, &Command::name);
    if (below == command->subcommands.end()) {
      if (std::ranges::all_of(command->options, &Option::is_flag)) {
        refuse_usage(path, fmt::format("There is no command {}.{}", quote(word),
                                       suggestion(word, names_of(command->subcommands))));
      }
      break;
    }
    command = &*below;
    path += " " + word;
    words.erase(words.begin() + static_cast<std::ptrdiff_t>(at));
  }
  return *command;
}

CLI::Option* declare(CLI::App& app, const Option& option) {
  if (option.is_flag() && option.value.empty()) {
    return app.add_flag(option.name == "--help" ? "-h,--help" : option.name);
  }
  CLI::Option* declared =
      app.add_option(option.alias.empty() ? option.name : option.name + "," + option.alias);
  if (option.repeated && !option.is_flag()) {
    declared->expected(1, -1)->allow_extra_args();
  }
  return declared->take_all();
}

void refuse_extras(const Words& extras, const std::vector<Option>& options,
                   const std::string& path) {
  for (const std::string& extra : extras) {
    if (extra == "--") {
      continue;
    }
    if (!extra.starts_with('-')) {
      refuse_usage(path, fmt::format("{} is one argument too many. Does a value with a space in "
                                     "it need quotes?",
                                     quote(extra)));
    }
    const std::string flag = extra.substr(0, extra.find('='));
    const auto near = nearest(flag, names_of(options));
    refuse_usage(path, fmt::format("There is no option {}.{}", quote(flag),
                                   near ? suggestion(flag, {*near}) : ""));
  }
}

void check_counts(const Arguments::Values& values, const std::vector<Option>& options,
                  const std::string& path) {
  for (const Option& option : options) {
    const auto given = values.find(option.name);
    if (given == values.end() && option.required) {
      refuse_usage(path, fmt::format("{} is required.", option.name));
    }
    if (given != values.end() && given->second.size() > 1 && !option.repeated &&
        !option.value.empty()) {
      refuse_usage(path, fmt::format("{} is given twice.", option.name));
    }
  }
}

Arguments::Values read_options(const std::vector<Option>& options, Words words,
                               const std::string& path) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<CLI::Option*> declared;
  std::ranges::transform(options, std::back_inserter(declared), [&](const Option& option) {
    return declare(app, option)->disable_flag_override();
  });
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    const std::string_view message = error.what();
    const auto option = std::ranges::find_if(
        options, [&](const Option& each) { return message.starts_with(each.name + ":"); });
    refuse_usage(path, option == options.end()
                           ? fmt::format("{}.", printable(message))
                           : fmt::format("{} needs a value: {}.", option->name, option->value));
  }
  Arguments::Values values;
  for (std::size_t index = 0; index < options.size(); ++index) {
    if (declared[index]->count() > 0) {
      values[options[index].name] = declared[index]->results();
    }
  }
  if (!values.contains("--help")) {
    refuse_extras(app.remaining(), options, path);
    check_counts(values, options, path);
  }
  return values;
}

}  // namespace

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options = command.options;
  options.push_back({"--json", "", "Print the result, or the error, as JSON and nothing else"});
  options.push_back({"--help", "", "Show this help"});
  return options;
}

Invocation parse_command_line(const Command& root, Words words, Instant now) {
  if (!words.empty() && words.front() == "help") {
    words.front() = "--help";
  }
  std::string path = root.name;
  const Command& command = find_command(root, words, path);
  Words trailing;
  if (const auto mark = std::ranges::find(words, "--");
      mark != words.end() && !command.trailing.empty()) {
    trailing.assign(mark + 1, words.end());
    words.erase(mark, words.end());
    if (trailing.empty()) {
      refuse_usage(path, "A command must follow '--'.");
    }
  }
  Arguments::Values values = read_options(options_of(command), std::move(words), path);
  return {&command, path, Arguments(std::move(values), std::move(trailing), now)};
}

}  // namespace tutti::cli
