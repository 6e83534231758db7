#include "cli/replay/gzip.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "support/text_file.hpp"

namespace tutti::cli {

std::string unpack_if_gzipped(std::string bytes, std::size_t max_bytes) {
  if (!bytes.starts_with("\x1f\x8b")) {
    return bytes;
  }
  constexpr int gzip_only = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_only) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_streamp)> closer(&stream, &inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());

  std::string unpacked;
  std::array<char, 65'536> block{};
  while (unpacked.size() <= max_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    unpacked.append(block.data(), block.size() - stream.avail_out);
    if (status == Z_STREAM_END && stream.avail_in == 0) {
      return unpacked;
    }
    if (status == Z_STREAM_END) {
      // Files that were joined with `cat` hold one stream after another.
      inflateReset(&stream);
    } else if (status != Z_OK) {
      throw support::TextError("It is a gzip file that is damaged or cut short. Fetch it again.");
    }
  }
  throw support::TextError(fmt::format("It unpacks to over the limit of {} bytes.", max_bytes));
}

}  // namespace tutti::cli
