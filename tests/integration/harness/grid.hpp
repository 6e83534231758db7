#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/transport/server.hpp"
#include "tests/fixtures/temp_folder.hpp"
#include "tests/integration/harness/client.hpp"
#include "tests/integration/harness/daemon.hpp"

//   harness::Grid grid;
//   grid.add_site("sdsc", harness::pool_of("c[01-16]"));
//   json::value booked = grid.client("ada").call("reservation.create", {{"nodes", 4}, ...});
//   grid.site("sdsc").restart();
//   grid.wait_until_online("sdsc");
//   support::Outcome listed = grid.tutti("ada", {"list"});

namespace tutti::harness {

struct BrokerOptions {
  /// The broker's TOML file, to which `tls` adds its table.
  std::string config;
  /// Such as {"--ledger", URL}.
  Words arguments;
  /// With a certificate of its own making, which its clients and sites then trust.
  bool tls = false;
};

/// `tutti broker`, on a port that stays the same over restarts.
class Broker : public Daemon {
 public:
  /// Keeps its files in `folder`. Does not start it.
  Broker(const std::filesystem::path& folder, const BrokerOptions& options);

  const actors::transport::Url& url() const { return url_; }
  const std::filesystem::path& state_folder() const { return state_folder_; }
  const std::optional<actors::transport::Certificate>& certificate() const { return certificate_; }
  std::string admin_token() const;

  actors::transport::DialOptions dial_options(std::string token) const;
  Client connect(std::string token) const { return Client(dial_options(std::move(token))); }

 private:
  bool is_ready() override;

  actors::transport::Url url_;
  std::filesystem::path state_folder_;
  std::optional<actors::transport::Certificate> certificate_;
};

/// `tutti site run`. It is ready once it answers its administrator, with or without a broker.
class Site : public Daemon {
 public:
  /// Keeps its files in `folder`. `body` is the site file after its name; with none there is no
  /// file. Does not start it.
  Site(const std::filesystem::path& folder, std::string name,
       const std::optional<std::string>& body, std::string_view token, const Words& arguments);

  std::filesystem::path state_folder() const { return folder_ / "state"; }
  std::filesystem::path config_file() const { return folder_ / "site.toml"; }
  std::filesystem::path token_file() const { return folder_ / "site.token"; }
  void rewrite_config(std::string_view body) const;

  /// Runs `tutti site WORDS... --state ...`.
  support::Outcome admin(Words words) const;
  /// What `tutti site status --json` prints, and the list that `parts` does, with no process.
  json::value status() const;
  json::array parts() const;

 private:
  bool is_ready() override;

  std::filesystem::path folder_;
  std::string name_;
};

/// A site file's body with one pool, to which more of the pool's keys can be appended.
std::string pool_of(std::string_view hostlist);

/// A running broker and its sites, in a temporary folder.
class Grid {
 public:
  explicit Grid(const BrokerOptions& options = {});

  const fixtures::TempFolder& folder() const { return folder_; }
  Broker& broker() { return *brokers_.front(); }

  /// Starts another broker with the same options, so give those a --ledger. Sites added from now
  /// on, and `tutti`, are given all the brokers.
  Broker& add_standby();

  /// Enrols a site, starts it and waits until the broker has it online.
  Site& add_site(const std::string& name, const std::optional<std::string>& body);
  /// Only enrols it, so that its command can be changed first.
  Site& prepare_site(const std::string& name, const std::optional<std::string>& body);
  Site& site(const std::string& name) { return *sites_.at(name); }

  /// As both the broker and the site see it.
  void wait_until_online(const std::string& name);
  /// As the broker sees it.
  bool is_online(const std::string& name);

  /// A new token. `role` is "user", "site" or "admin".
  std::string create_token(const std::string& name, std::string_view role,
                           const Words& consumers = {});
  /// This user's token, made on first use. "admin" is the first administrator.
  const std::string& token(const std::string& user);

  /// A new connection, to whichever broker leads.
  Client client(const std::string& user);
  Client admin() { return client("admin"); }

  /// Runs `tutti WORDS...` as this user.
  support::Outcome tutti(const std::string& user, const Words& words);
  /// The same, to be started as a `Daemon` or a `support::Process`.
  support::Command tutti_as(const std::string& user, const Words& words);

 private:
  std::string broker_urls() const;

  BrokerOptions options_;
  fixtures::TempFolder folder_;
  std::vector<std::unique_ptr<Broker>> brokers_;
  std::map<std::string, std::unique_ptr<Site>> sites_;
  std::map<std::string, std::string> tokens_;
};

}  // namespace tutti::harness
