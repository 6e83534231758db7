#include "tests/integration/harness/grid.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "actors/site/admin_socket.hpp"
#include "support/files.hpp"
#include "tests/fixtures/certificate.hpp"
#include "tests/fixtures/free_ports.hpp"

namespace tutti::harness {

Broker::Broker(const std::filesystem::path& folder, const BrokerOptions& options)
    : Daemon(folder.filename(), tutti_invocation({"broker"})),
      url_{.tls = options.tls,
           .address = {.port = static_cast<std::uint16_t>(fixtures::free_ports(1).front())}},
      state_folder_(folder / "state") {
  std::filesystem::create_directories(folder);
  std::string config = options.config;
  if (options.tls) {
    // Beside the folder, so that a leader and its standbys share one.
    certificate_ = {.chain_file = folder.parent_path() / "certificate.pem",
                    .key_file = folder.parent_path() / "key.pem"};
    if (!std::filesystem::exists(certificate_->chain_file)) {
      fixtures::write_certificate(certificate_->chain_file, certificate_->key_file);
    }
    config += fmt::format("\n[tls]\ncertificate = '{}'\nkey = '{}'\n",
                          certificate_->chain_file.string(), certificate_->key_file.string());
  }
  support::write_file_atomically(folder / "broker.toml", config);
  Words& argv = command().argv;
  argv.insert(argv.end(), {"--config", folder / "broker.toml", "--state", state_folder_, "--listen",
                           url_.address.text()});
  argv.insert(argv.end(), options.arguments.begin(), options.arguments.end());
}

bool Broker::is_ready() { return output().find("listening on ") != std::string::npos; }

std::string Broker::admin_token() const {
  const std::string text = support::read_file(state_folder_ / "admin.token");
  return text.substr(0, text.find('\n'));
}

actors::transport::DialOptions Broker::dial_options(std::string token) const {
  return {.url = url_,
          .token = std::move(token),
          .ca_file = certificate_ ? std::optional(certificate_->chain_file) : std::nullopt};
}

Site::Site(const std::filesystem::path& folder, std::string name,
           const std::optional<std::string>& body, std::string_view token, const Words& arguments)
    : Daemon("site " + name, tutti_invocation({"site", "run"})),
      folder_(folder),
      name_(std::move(name)) {
  std::filesystem::create_directories(folder);
  support::write_file_atomically(token_file(), token);
  Words& argv = command().argv;
  argv.insert(argv.end(), {"--state", state_folder(), "--token-file", token_file()});
  if (body) {
    rewrite_config(*body);
    argv.insert(argv.end(), {"--config", config_file()});
  }
  argv.insert(argv.end(), arguments.begin(), arguments.end());
}

void Site::rewrite_config(std::string_view body) const {
  support::write_file_atomically(config_file(), fmt::format("name = '{}'\n{}\n", name_, body));
}

support::Outcome Site::admin(Words words) const {
  words.insert(words.begin(), "site");
  words.insert(words.end(), {"--state", state_folder()});
  return run_tutti(words);
}

json::value Site::status() const { return actors::agent::call_agent(state_folder(), "status"); }

json::array Site::parts() const {
  return actors::agent::call_agent(state_folder(), "parts").at("parts").as_array();
}

bool Site::is_ready() {
  try {
    status();
    return true;
  } catch (const Failure&) {
    return false;
  }
}

std::string pool_of(std::string_view hostlist) {
  return fmt::format("[[pool]]\nname = 'compute'\nnodes = '{}'\n", hostlist);
}

Grid::Grid(const BrokerOptions& options) : options_(options) {
  add_standby();
  tokens_["admin"] = broker().admin_token();
}

Broker& Grid::add_standby() {
  const std::string name = fmt::format("broker-{}", brokers_.size() + 1);
  Broker& added = *brokers_.emplace_back(std::make_unique<Broker>(folder_ / name, options_));
  added.start();
  return added;
}

Site& Grid::add_site(const std::string& name, const std::optional<std::string>& body) {
  prepare_site(name, body).start();
  wait_until_online(name);
  return site(name);
}

Site& Grid::prepare_site(const std::string& name, const std::optional<std::string>& body) {
  Words arguments{"--broker", broker_urls()};
  if (const auto& certificate = broker().certificate()) {
    arguments.insert(arguments.end(), {"--ca-file", certificate->chain_file});
  }
  sites_[name] = std::make_unique<Site>(folder_ / ("site-" + name), name, body,
                                        create_token(name, "site"), arguments);
  return site(name);
}

void Grid::wait_until_online(const std::string& name) {
  wait_until("site " + name + " is online",
             [&] { return site(name).status().at("online").as_bool() && is_online(name); });
}

bool Grid::is_online(const std::string& name) {
  const json::value listed = admin().call("site.list");
  return std::ranges::any_of(listed.at("sites").as_array(), [&](const json::value& each) {
    return text_of(each.at("name")) == name && each.at("online").as_bool();
  });
}

std::string Grid::create_token(const std::string& name, std::string_view role,
                               const Words& consumers) {
  json::object params{{"name", name}, {"role", role}};
  if (!consumers.empty()) {
    params["consumers"] = json::array(consumers.begin(), consumers.end());
  }
  return text_of(admin().call("token.create", params).at("token"));
}

const std::string& Grid::token(const std::string& user) {
  if (!tokens_.contains(user)) {
    tokens_.emplace(user, create_token(user, "user"));
  }
  return tokens_.at(user);
}

Client Grid::client(const std::string& user) {
  const std::string& secret = token(user);
  std::optional<Client> connected;
  wait_until("a broker takes a connection", [&] {
    return std::ranges::any_of(brokers_, [&](const std::unique_ptr<Broker>& each) {
      try {
        connected.emplace(each->dial_options(secret));
      } catch (const Failure& failure) {
        if (const Reason reason = failure.error().reason;
            reason != Reason::broker_unavailable && reason != Reason::storage) {
          throw;
        }
      }
      return connected.has_value();
    });
  });
  return std::move(connected).value();
}

support::Outcome Grid::tutti(const std::string& user, const Words& words) {
  support::Command command = tutti_as(user, words);
  command.time_limit = patience;
  return support::run(std::move(command));
}

support::Command Grid::tutti_as(const std::string& user, const Words& words) {
  support::Command command = tutti_invocation(words);
  command.environment["TUTTI_BROKER"] = broker_urls();
  command.environment["TUTTI_TOKEN"] = token(user);
  command.environment["XDG_CONFIG_HOME"] = folder_ / ("config-" + user);
  if (const auto& certificate = broker().certificate()) {
    command.environment["SSL_CERT_FILE"] = certificate->chain_file;
  }
  return command;
}

std::string Grid::broker_urls() const {
  std::string urls;
  for (const auto& each : brokers_) {
    urls.append(urls.empty() ? "" : ",").append(each->url().text());
  }
  return urls;
}

}  // namespace tutti::harness
