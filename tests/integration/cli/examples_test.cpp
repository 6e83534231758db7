#include <filesystem>
#include <string>

#include "support/files.hpp"
#include "tests/fixtures/paths.hpp"
#include "tests/integration/cli/commands.hpp"

namespace tutti::harness {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::filesystem::path example_path(const char* name) {
  return fixtures::source_root() / "examples" / name;
}

TEST(Examples, EverySiteFileIsValid) {
  for (const auto& file : std::filesystem::directory_iterator(example_path("sites"))) {
    const support::Outcome checked = run_tutti({"site", "check", "--config", file.path()});
    EXPECT_EQ(checked.exit_code, 0) << checked.errors;
  }
}

TEST(Examples, TheBrokerMailsACancellationToOwnerAndMembers) {
  const fixtures::TempFolder folder;
  const auto sendmail =
      folder.write("sendmail", "#!/bin/sh\ncat > \"$0.new\" && mv \"$0.new\" \"$0.sent\"\n");
  std::filesystem::permissions(sendmail, std::filesystem::perms::owner_all);
  Grid grid({.config = "[notify]\ncommand = ['" + example_path("notify/mail.py").string() +
                       "', 'example.org', '" + sendmail.string() + "']"});
  grid.add_site("a", pool_of("a1"));
  User ada(grid, "ada");
  grid.token("grace");
  ada.cancel(ada.book({.nodes = 1,
                       .duration = Duration{60},
                       .start = Start{hour(0)},
                       .name = "x\nBcc: y",
                       .members = {"grace"}}));
  wait_until("the mail is sent", [&] { return std::filesystem::exists(folder / "sendmail.sent"); });
  const std::string mail = support::read_file(folder / "sendmail.sent");
  EXPECT_THAT(mail.substr(0, mail.find("\n\n")),
              AllOf(HasSubstr("To: ada@example.org, grace@example.org\n"),
                    HasSubstr(": cancelled\n"), testing::Not(HasSubstr("Bcc"))));
}

TEST(Examples, TheChatHookPostsUsersTextAsText) {
  const support::Process webhook({.argv = {"/usr/bin/python3", "-u", "-c", R"(
import http.server
class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(200)
        self.end_headers()
server = http.server.HTTPServer(("127.0.0.1", 0), Hook)
print(f"http://127.0.0.1:{server.server_port}/hook")
server.handle_request())"},
                                  .time_limit = patience});
  wait_until("the webhook listens", [&] { return webhook.output().ends_with('\n'); });
  const fixtures::TempFolder folder;
  const support::Outcome posted = support::run(
      {.argv = {example_path("notify/chat.py"), folder.write("url", webhook.output())},
       .environment = {{"no_proxy", "*"}},
       .input = R"({"type": "reservation.degraded", "reason": "c1 is down", "reservation":
                    {"id": "r-1", "owner": "ada", "name": "`<!channel>", "start": "A", "end": "B"}})"});
  EXPECT_EQ(posted.exit_code, 0) << posted.errors;
  EXPECT_THAT(webhook.wait().output,
              HasSubstr("r-1 of `ada`: degraded, A to B `'&lt;!channel&gt;` `c1 is down`"));
}

}  // namespace
}  // namespace tutti::harness
