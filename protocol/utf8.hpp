#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tutti {

struct CodePoint {
  char32_t value = 0;
  std::size_t bytes = 0;
};

/// Of a text that is not empty. Nothing if it does not begin with a whole, valid character.
std::optional<CodePoint> first_code_point(std::string_view text);

/// With U+FFFD for each byte that is not part of a valid character.
std::string valid_utf8(std::string_view bytes);

/// The length without a last character that further bytes might complete.
std::size_t whole_characters(std::string_view bytes);

}  // namespace tutti
