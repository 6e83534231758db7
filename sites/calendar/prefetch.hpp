#pragma once

#include <cstddef>
#include <span>

namespace tutti::sites {

/// A large calendar is far larger than the processor's caches, and a search mostly waits for
/// memory. This asks for all that it is about to read at once, so that those waits overlap.
template <class Element>
void prefetch(std::span<const Element> elements) {
  constexpr std::size_t cache_line = 64;
  const std::span<const std::byte> bytes = std::as_bytes(elements);
  for (std::size_t at = 0; at < bytes.size(); at += cache_line) {
    __builtin_prefetch(&bytes[at]);
  }
}

}  // namespace tutti::sites
