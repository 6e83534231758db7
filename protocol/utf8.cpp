#include "protocol/utf8.hpp"

namespace tutti {
namespace {

std::size_t bytes_announced_by(unsigned char lead) {
  return 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
}

}  // namespace

std::optional<CodePoint> first_code_point(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return CodePoint{lead, 1};
  }
  const std::size_t bytes = bytes_announced_by(lead);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < bytes) {
    return std::nullopt;
  }
  char32_t value = lead & (0x7fU >> bytes);
  for (const unsigned char next : text.substr(1, bytes - 1)) {
    if ((next & 0xc0U) != 0x80) {
      return std::nullopt;
    }
    value = (value << 6U) | (next & 0x3fU);
  }
  const bool overlong = (bytes == 3 && value < 0x800) || (bytes == 4 && value < 0x10000);
  const bool surrogate = value >= 0xd800 && value <= 0xdfff;
  if (overlong || surrogate || value > 0x10ffff) {
    return std::nullopt;
  }
  return CodePoint{value, bytes};
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto point = first_code_point(bytes);
    text += point ? bytes.substr(0, point->bytes) : "\uFFFD";
    bytes.remove_prefix(point ? point->bytes : 1);
  }
  return text;
}

std::size_t whole_characters(std::string_view bytes) {
  for (std::size_t back = 1; back <= 3 && back <= bytes.size(); ++back) {
    if (const auto byte = static_cast<unsigned char>(bytes[bytes.size() - back]); byte >= 0xc0) {
      return bytes.size() - (byte <= 0xf4 && back < bytes_announced_by(byte) ? back : 0);
    }
  }
  return bytes.size();
}

}  // namespace tutti
