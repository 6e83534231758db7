#include "cli/work/command_file.hpp"

#include <gmock/gmock.h>

#include "protocol/error.hpp"

namespace tutti::cli {

TEST(CommandFile, IsSplitAsAShellWould) {
  const auto units =
      parse_command_file("# first\n\n  sim a\\ b '' '; $(id)' \"q\\\"\\n\" x#y # why\nsim \\\n\t2");
  ASSERT_EQ(units.size(), 2U);
  EXPECT_THAT(units[0].command, testing::ElementsAre("sim", "a b", "", "; $(id)", "q\"\\n", "x#y"));
  EXPECT_THAT(units[1].command, testing::ElementsAre("sim", "2"));
  EXPECT_EQ(parse_command_file(R"( [{"command": ["sim"], "flops": 5}])").at(0).flops, 5);
}

TEST(CommandFile, RefusesWhatOnlyAShellCouldDo) {
  for (const auto& [text, words] : {std::pair{"a\nsim > out", "Line 2: No shell"},
                                    {"sim \"$HOME\"", "Line 1: No shell"},
                                    {"a\nsim 'open\nb'", "Line 2: A quote is not closed"},
                                    {"sim \\", "Nothing follows"},
                                    {"\x1b[1msim", "Line 1: It has the control character"},
                                    {"# none\n", "no commands"},
                                    {R"([{"comand": []}])", "command"}}) {
    EXPECT_THAT([file = text] { parse_command_file(file); },
                testing::ThrowsMessage<Failure>(testing::HasSubstr(words)));
  }
}

}  // namespace tutti::cli
