#pragma once

#include <string>

namespace tutti {

/// A record squeezed into about a tenth of its memory, for tables with a million of them.
/// The bytes follow the order of the fields, so they are never stored or sent.
/// `pack` and `unpack` are in protocol/packing.hpp.
template <class Record>
struct Packed {
  std::string bytes;

  bool operator==(const Packed&) const = default;
};

}  // namespace tutti
