#pragma once

#include <string>
#include <string_view>

namespace tutti {

/// One word that a POSIX shell reads as exactly this text.
inline std::string single_quoted(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) {
    word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return word + "'";
}

}  // namespace tutti
