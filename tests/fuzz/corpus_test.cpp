#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "support/files.hpp"
#include "tests/fixtures/paths.hpp"
#include "tests/fuzz/targets.hpp"

namespace tutti::fuzz {
namespace {

// A seed is accepted unless its name begins with "bad". No prefix of one may cause a fault either.
TEST(FuzzCorpus, EverySeedGetsTheVerdictInItsName) {
  for (const Target& target : targets()) {
    int seeds = 0;
    for (const auto& entry : std::filesystem::directory_iterator(
             fixtures::source_root() / "tests/fuzz/corpus" / target.name)) {
      SCOPED_TRACE(entry.path().string());
      const std::string seed = support::read_file(entry.path());
      EXPECT_NE(target.accepts(seed), entry.path().filename().string().starts_with("bad"));
      for (std::size_t length = 0; length < seed.size(); ++length) {
        EXPECT_NO_THROW(target.accepts(seed.substr(0, length))) << length;
      }
      ++seeds;
    }
    EXPECT_GE(seeds, 2) << target.name;
  }
}

}  // namespace
}  // namespace tutti::fuzz
