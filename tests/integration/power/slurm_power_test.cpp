#include "support/files.hpp"
#include "tests/fixtures/slurm_cluster.hpp"
#include "tests/integration/power/power_test.hpp"

namespace tutti::harness {
namespace {

/// Slurm's power saving is on, with programs that only note their calls. Its own idle time is so
/// long that it turns nothing off unasked.
class SlurmPower : public SiteTest {
 protected:
  std::string program(const std::string& name) const {
    const std::filesystem::path path = grid_.folder().write(
        name, fmt::format("#!/bin/sh\necho {} \"$1\" >> \"${{0%/*}}/orders\"\n", name));
    permissions(path, std::filesystem::perms::owner_all);
    return path;
  }

  Site& add_site(std::string_view rule) {
    return grid_.add_site(
        "a", fmt::format(R"([slurm]
conf = '{}'
refresh = '1s'
timeout = '30s'
[users]
ada = '{}'
[power]
driver = 'slurm'
boot_time = '1m'
idle_time = '0s'
{})",
                         cluster_.conf().string(), fixtures::SlurmCluster::account(), rule));
  }

  std::string orders() const { return support::read_file(orders_); }

  std::filesystem::path orders_ = grid_.folder().write("orders", "");
  fixtures::SlurmCluster cluster_{
      {.nodes = 3,
       .runs_jobs = true,
       .more_settings = fmt::format("SuspendProgram={}\nResumeProgram={}\nSuspendTime=86400\n"
                                    "SuspendTimeout=1\nResumeTimeout=600",
                                    program("suspend"), program("resume"))}};
};

TEST_F(SlurmPower, SlurmSwitchesTheNodesAndOneWithAJobStaysOn) {
  cluster_.start_job({"--nodelist=n3", "--time=10"});
  const Site& site = add_site("[[power.max_spare]]\nlimit = 1");
  wait_for_power(site, PowerState::off, "n2");
  EXPECT_EQ(orders(), "suspend n2\n");

  EXPECT_EQ(hosts_of(ada_.book(soonest(2))), "a:n[1-2]");
  wait_until("Slurm resumes n2", [&] { return orders() == "suspend n2\nresume n2\n"; });
  EXPECT_EQ(nodes_with_power(site, PowerState::booting), "n2");
  cluster_.reboot_node(2);
  wait_for_power(site, PowerState::on, "n[1-3]");
}

TEST_F(SlurmPower, ANodeThatSlurmTurnedOffIsNotWokenToBeSpare) {
  const Site& site = add_site("[[power.min_spare]]\nlimit = 3");
  wait_for_power(site, PowerState::on, "n[1-3]");
  cluster_.run({"scontrol", "update", "NodeName=n[1-2]", "State=POWER_DOWN"});
  wait_for_power(site, PowerState::off, "n[1-2]");

  // A booking shows that the site has planned since.
  ada_.book({.nodes = 1, .duration = hours{1}, .sites = Choices{{.name = "a", .hosts = "n2"}}});
  wait_for_power(site, PowerState::booting, "n2");
  EXPECT_EQ(nodes_with_power(site, PowerState::off), "n1");
}

}  // namespace
}  // namespace tutti::harness
