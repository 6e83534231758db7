#include "cli/framework/help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "cli/framework/command_line.hpp"
#include "cli/output/terminal.hpp"

namespace tutti::cli {
namespace {

constexpr std::size_t help_width = 100;

struct HelpEntry {
  std::string heading;
  std::string term;
  std::string meaning;
};

std::string wrapped(std::string_view text, std::size_t indent) {
  std::string lines;
  std::size_t column = indent;
  for (const std::string& word : split(text, ' ')) {
    if (column > indent) {
      const bool fits = column + 1 + word.size() <= help_width;
      lines += fits ? " " : "\n" + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    lines += word;
    column += word.size();
  }
  return lines + "\n";
}

std::string usage_lines(const Command& command, const std::string& path) {
  const std::string lines = command.run ? fmt::format("  {}\n", usage_of(command, path)) : "";
  return command.subcommands.empty() ? lines : lines + fmt::format("  {} COMMAND ...\n", path);
}

std::vector<HelpEntry> help_entries(const Command& command) {
  std::vector<HelpEntry> entries;
  entries.reserve(command.subcommands.size());
  for (const Command& below : command.subcommands) {
    entries.push_back({below.heading, below.name, below.summary});
  }
  for (const bool flags : {false, true}) {
    for (const Option& option : options_of(command)) {
      if (option.is_flag() == flags) {
        entries.push_back({flags ? "Options" : "Arguments", synopsis_of(option), option.help});
      }
    }
  }
  if (!command.trailing.empty()) {
    entries.push_back({"Options", "-- COMMAND...", command.trailing});
  }
  return entries;
}

std::string help_heading(std::string_view heading) {
  return fmt::format("\n{}\n", paint(Tone::strong, heading));
}

}  // namespace

std::string synopsis_of(const Option& option) {
  return fmt::format("{}{}{}{}", option.name, option.value.empty() ? "" : " ", option.value,
                     option.repeated ? "..." : "");
}

std::string usage_of(const Command& command, const std::string& path) {
  std::string line = path;
  for (const Option& option : command.options) {
    if (option.required || !option.is_flag()) {
      line += option.required ? " " + synopsis_of(option) : " [" + synopsis_of(option) + "]";
    }
  }
  return line + (command.trailing.empty() ? " [OPTIONS]" : " [OPTIONS] [-- COMMAND...]");
}

std::string help_text(const Command& command, const std::string& path) {
  std::string text = wrapped(command.summary + ".", 0);
  if (!command.details.empty()) {
    text += "\n" + wrapped(command.details, 0);
  }
  text += help_heading("Usage") + usage_lines(command, path);
  const std::vector<HelpEntry> entries = help_entries(command);
  std::size_t width = 0;
  for (const HelpEntry& entry : entries) {
    width = std::max(width, entry.term.size());
  }
  std::string_view heading;
  for (const HelpEntry& entry : entries) {
    text += entry.heading == heading ? "" : help_heading(entry.heading);
    heading = entry.heading;
    text += fmt::format("  {}  {}", paint(Tone::accent, fmt::format("{:<{}}", entry.term, width)),
                        wrapped(entry.meaning, width + 4));
  }
  text += command.examples.empty() ? "" : help_heading("Examples");
  for (const std::string& example : command.examples) {
    text += fmt::format("  {}\n", example);
  }
  return text;
}

}  // namespace tutti::cli
