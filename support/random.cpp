#include "support/random.hpp"

#include <sys/random.h>

#include <cerrno>
#include <limits>
#include <random>
#include <stdexcept>

namespace tutti::support {
namespace {

void fill_randomly(void* data, std::size_t size) {
  for (std::size_t filled = 0; filled < size;) {
    const ssize_t count = ::getrandom(static_cast<char*>(data) + filled, size - filled, 0);
    if (count >= 0) {
      filled += static_cast<std::size_t>(count);
    } else if (errno != EINTR) {
      throw std::runtime_error("The system has no source of random numbers.");
    }
  }
}

struct SecureBits {
  using result_type = std::uint64_t;

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }

  result_type operator()() const {
    result_type bits = 0;
    fill_randomly(&bits, sizeof bits);
    return bits;
  }
};

}  // namespace

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  fill_randomly(bytes.data(), count);
  return bytes;
}

std::uint64_t random_below(std::uint64_t bound) {
  SecureBits bits;
  return std::uniform_int_distribution<std::uint64_t>(0, bound - 1)(bits);
}

std::string random_text(std::size_t length, std::string_view alphabet) {
  // Bytes past the last whole multiple of the alphabet would favour its first letters.
  const std::size_t fair = 256 - 256 % alphabet.size();
  std::string text;
  while (text.size() < length) {
    for (const char drawn : random_bytes(length - text.size())) {
      if (const auto byte = static_cast<unsigned char>(drawn); byte < fair) {
        text += alphabet[byte % alphabet.size()];
      }
    }
  }
  return text;
}

}  // namespace tutti::support
