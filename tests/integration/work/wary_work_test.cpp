#include "protocol/json_codec.hpp"
#include "protocol/work.hpp"
#include "support/files.hpp"
#include "tests/integration/harness/mock_broker.hpp"
#include "tests/integration/harness/work_folder.hpp"
#include "tests/integration/site/site_test.hpp"

namespace tutti::harness {

TEST(WaryWork, ABrokerCannotPassTheSiteFile) {
  const WorkFolder folder;
  MockBroker broker(pool_of("w1") + "[limits]\nallow_users = ['ada', 'eve']\n" + folder.tables() +
                    "unbound = true\nallow_commands = ['touch']");
  const auto unit = [&](api::Ticket ticket, const char* owner, std::string program) {
    const std::string name = fmt::format("w-{}", ticket);
    return api::WorkAssignment{{{std::move(program), folder / name}}, name, ticket, owner};
  };
  std::vector units{unit(1, "ada", "mkdir"),
                    unit(2, "ada", "/usr/bin/touch"),
                    unit(3, "ada", std::string("touch\0", 6)),
                    unit(4, "eve", "touch"),
                    unit(5, "root", "touch"),
                    unit(6, "bob", "touch"),
                    unit(7, "ada", "touch"),
                    unit(8, "ada", "touch"),
                    unit(9, "ada", "touch"),
                    unit(10, "ada", "touch")};
  units[6].reservation = ReservationId{"r-never-booked"};
  units[7].id = "../w-8";
  units[8].run = api::WorkRank{};

  broker.answer(broker.await_call("work.poll"), to_json(api::WorkNews{.news = 1, .unbound = true}));
  broker.answer(broker.await_call("work.request"), to_json(api::WorkReply{units}));
  for (std::size_t reports = 0; reports < units.size(); ++reports) {
    const auto report = from_json<api::WorkReport>(broker.await_call("work.report").params);
    EXPECT_EQ(report.exit_code, report.ticket == 10 ? 0 : 126) << report.id << report.reason;
  }
  EXPECT_THAT(
      std::vector<std::filesystem::path>(std::filesystem::directory_iterator(folder.path()), {}),
      ElementsAre(folder / "w-10"));

  EXPECT_EQ(broker.site().stop(), 0);
  const std::string journal = support::read_file(broker.site().state_folder() / "journal.log");
  EXPECT_THAT(journal,
              HasSubstr("work 'w-1' owner='ada' reservation='' node='w1' command 'mkdir'"));
  EXPECT_THAT(journal,
              HasSubstr("refused-work 'w-1' Site wary does not allow the program 'mkdir'"));
  EXPECT_THAT(journal, HasSubstr("refused-work 'w-4' Site wary runs no commands for 'eve'"));
}

}  // namespace tutti::harness
