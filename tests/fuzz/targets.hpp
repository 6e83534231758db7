#pragma once

#include <span>
#include <string_view>

namespace tutti::fuzz {

/// Feeds one input to a parser. A refusal is a `Failure`, and any other exception is a fault.
/// What is accepted must also survive being written and read again, where it can be written.
struct Target {
  /// Also that of its folder in corpus/.
  std::string_view name;
  void (*feed)(std::string_view input);

  /// Whether the parser accepted the input.
  bool accepts(std::string_view input) const;
};

std::span<const Target> targets();

}  // namespace tutti::fuzz
