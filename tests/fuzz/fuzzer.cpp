#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "tests/fuzz/targets.hpp"

// libFuzzer's entry point, compiled once for each target.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using tutti::fuzz::Target;
  static const Target target =
      *std::ranges::find(tutti::fuzz::targets(), TUTTI_FUZZ_TARGET, &Target::name);
  target.accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
