#include "support/toml.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "support/text_file.hpp"

namespace tutti::support {
namespace {

[[noreturn]] void throw_too_deep(std::size_t line, std::size_t max_depth) {
  throw TextError(fmt::format("Line {} is nested over the limit of {} deep.", line, max_depth));
}

/// The index of the last character of the string that opens at `start`.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char mark = text[start];
  const std::string triple(3, mark);
  const std::string closing(text.substr(start).starts_with(triple) ? 3 : 1, mark);
  std::size_t at = start + closing.size();
  while (at < text.size() && !text.substr(at).starts_with(closing)) {
    at += text[at] == '\\' && mark == '"' ? 2U : 1U;
  }
  // A long string may end with one or two quotes of its own.
  return closing.size() == 1 ? at : std::min(text.find_first_not_of(mark, at), text.size()) - 1;
}

/// toml++ bounds the nesting of values, but a key such as a.a.a... can overflow its stack.
void refuse_deep_keys(std::string_view text, std::size_t max_depth) {
  std::size_t dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'') {
      at = end_of_string(text, at);
    } else if (letter == '#') {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (letter == '\n' || letter == '=' || letter == ',') {
      dots = 0;
    } else if (letter == '.' && ++dots > max_depth) {
      throw_too_deep(1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, at), '\n')),
                     max_depth);
    }
  }
}

boost::json::value toml_scalar(const toml::node& node) {
  if (const auto* text = node.as_string()) {
    return boost::json::string(text->get());
  }
  if (const auto* whole = node.as_integer()) {
    return whole->get();
  }
  if (const auto* flag = node.as_boolean()) {
    return flag->get();
  }
  if (const auto* number = node.as_floating_point();
      number != nullptr && std::isfinite(number->get())) {
    return number->get();
  }
  std::ostringstream spelling;
  node.visit([&](const auto& value) { spelling << value; });
  return boost::json::string(spelling.str());
}

struct TomlWalk {
  std::size_t max_depth;
  std::map<std::string, std::size_t>& lines;

  boost::json::value convert(const toml::node& node, const std::string& path,
                             std::size_t depth) const {
    lines[path] = node.source().begin.line;
    if (!node.is_value() && depth >= max_depth) {
      throw_too_deep(node.source().begin.line, max_depth);
    }
    if (const auto* table = node.as_table()) {
      boost::json::object object;
      for (const auto& [key, value] : *table) {
        const std::string below = fmt::format("{}{}{}", path, path.empty() ? "" : ".", key.str());
        object[key.str()] = convert(value, below, depth + 1);
      }
      return object;
    }
    if (const auto* items = node.as_array()) {
      boost::json::array array;
      for (const toml::node& item : *items) {
        array.push_back(convert(item, fmt::format("{}[{}]", path, array.size()), depth + 1));
      }
      return array;
    }
    return toml_scalar(node);
  }
};

}  // namespace

TomlDocument parse_toml(std::string_view text, std::size_t max_depth) {
  refuse_deep_keys(text, max_depth);
  try {
    TomlDocument document;
    document.root = TomlWalk{max_depth, document.lines}.convert(toml::parse(text), "", 0);
    document.lines.erase("");
    return document;
  } catch (const toml::parse_error& error) {
    throw TextError(fmt::format("Line {}, column {} is not TOML. {}.", error.source().begin.line,
                                error.source().begin.column, error.description()));
  }
}

}  // namespace tutti::support
