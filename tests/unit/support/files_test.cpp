#include "support/files.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <optional>
#include <set>

#include "support/folder_lock.hpp"
#include "support/random.hpp"
#include "tests/fixtures/temp_folder.hpp"

namespace tutti::support {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Files, AnAtomicWriteReplacesTheFileAndKeepsItPrivate) {
  const fixtures::TempFolder folder;
  const std::filesystem::path file = folder.write("token", "a longer, older text");
  write_file_atomically(file, "new");
  EXPECT_EQ(read_file(file), "new");
  EXPECT_EQ(std::filesystem::status(file).permissions(), owner_only);
}

TEST(Files, AFailedAtomicWriteLeavesNoDraft) {
  const fixtures::TempFolder folder;
  folder.write("taken/inside", "");
  EXPECT_THAT([&] { write_file_atomically(folder / "taken", "new"); },
              ThrowsMessage<std::system_error>(HasSubstr("taken")));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, RotationKeepsOneOlderFile) {
  const fixtures::TempFolder folder;
  for (const char* text : {"aa", "bb", "cc", "dd", "ee"}) {
    append_and_rotate(folder / "log", text, 4);
  }
  EXPECT_EQ(read_file(folder / "log.1"), "ccdd");
  EXPECT_EQ(read_file(folder / "log"), "ee");
}

TEST(FolderLock, AdmitsOneHolderAtATimeAndNamesIt) {
  const fixtures::TempFolder folder;
  const std::filesystem::path state = folder / "new/state";
  const auto lock_again = [&] { const FolderLock second(state); };
  std::optional<FolderLock> first(state);
  EXPECT_EQ(std::filesystem::status(state).permissions(), std::filesystem::perms::owner_all);
  EXPECT_THAT(lock_again,
              ThrowsMessage<FolderInUse>(HasSubstr("process " + std::to_string(::getpid()))));
  first.reset();
  EXPECT_NO_THROW(lock_again());
}

TEST(Random, DrawsEveryValueAndNoOther) {
  const std::string text = random_text(1000, "abc");
  EXPECT_EQ(text.size(), 1000U);
  EXPECT_THAT(std::set(text.begin(), text.end()), testing::ElementsAre('a', 'b', 'c'));
  std::set<std::uint64_t> numbers;
  for (int draw = 0; draw < 1000; ++draw) {
    numbers.insert(random_below(3));
  }
  EXPECT_THAT(numbers, testing::ElementsAre(0U, 1U, 2U));
  EXPECT_NE(random_bytes(16), random_bytes(16));
}

}  // namespace
}  // namespace tutti::support
