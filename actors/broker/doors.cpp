#include "actors/broker/doors.hpp"

#include <map>
#include <utility>

#include "actors/broker/pages.hpp"
#include "brokers/access/rights.hpp"
#include "protocol/json_codec.hpp"
#include "support/log.hpp"

namespace tutti::actors::broker {
namespace {

/// Pings find the clients that have vanished, and spare one that is merely busy for a while.
constexpr transport::ConnectionOptions client_options{.silence_limit = std::chrono::minutes{10}};

transport::HttpResponse http_refusal(const Error& error) {
  transport::HttpResponse response{.status = 503, .body = error.message + "\n"};
  if (error.reason == Reason::unauthenticated) {
    response.status = 401;
    response.headers.emplace("WWW-Authenticate", "Bearer");
  } else if (error.reason == Reason::forbidden) {
    response.status = 403;
  } else if (error.reason == Reason::storage) {
    // The cause names the database, and this visitor may be anyone.
    response.body = "The broker cannot use its ledger just now. Its log says why.\n";
    response.headers.emplace("Tutti-Reason", "storage");
  }
  return response;
}

std::optional<SiteLoad> load_in(const Result<std::string>& answer) {
  try {
    const auto* text = std::get_if<std::string>(&answer);
    return text == nullptr ? std::nullopt : std::optional(from_compact_text<SiteLoad>(*text));
  } catch (const Failure&) {
    return std::nullopt;
  }
}

}  // namespace

void route(const transport::ExchangePtr& exchange, const BrokerActor& broker,
           const std::vector<std::string>& allowed_origins) {
  static const std::map<std::string, Door> doors{{"/v1", Door::api},
                                                 {"/v1/site", Door::site},
                                                 {"/healthz", Door::health},
                                                 {"/metrics", Door::metrics}};
  const transport::HttpRequest& request = exchange->request();
  const auto door = doors.find(request.path);
  if (door == doors.end()) {
    const auto page = request.upgrade ? std::nullopt : page_for(request);
    exchange->respond(page.value_or(transport::HttpResponse{
        .status = 404, .body = "There is nothing here. The API is a WebSocket at /v1.\n"}));
    return;
  }
  const bool is_socket = door->second == Door::api || door->second == Door::site;
  const std::optional<std::string> origin = request.header("origin");
  if (is_socket && !request.upgrade) {
    exchange->respond({.status = 426,
                       .body = "This is a WebSocket. Connect with a WebSocket client.\n",
                       .headers = {{"Upgrade", "websocket"}}});
  } else if (is_socket && origin &&
             !brokers::is_welcome_origin(*origin, request.header("host").value_or(""),
                                         allowed_origins)) {
    exchange->respond({.status = 403,
                       .body = "A page of another origin may not use this broker, unless the "
                               "broker's file lists it in allowed_origins.\n"});
  } else {
    send(broker, Visit{door->second, exchange});
  }
}

void Doors::on_visit(const Visit& visit) {
  try {
    switch (visit.door) {
      case Door::api:
        return admit_client(*visit.exchange);
      case Door::site:
        return admit_site(*visit.exchange);
      case Door::health:
        return show_health(*visit.exchange);
      case Door::metrics:
        return show_metrics(visit.exchange);
    }
  } catch (const Failure& failure) {
    transport::HttpResponse response = http_refusal(failure.error());
    if (response.status != 503) {
      support::log::warning("Refused {}: {}", visit.exchange->request().peer, failure.what());
    }
    visit.exchange->respond(std::move(response));
  }
}

void Doors::admit_client(transport::Exchange& exchange) {
  // A standby has no directory, and so sends the client on to the next broker.
  office_.directory();
  const transport::HttpRequest& request = exchange.request();
  const api::TokenInfo* token = request.header("authorization") ? &token_of(request) : nullptr;
  office_.clients().open(exchange.accept(client_options), token);
}

void Doors::admit_site(transport::Exchange& exchange) {
  Leader& leader = office_.leader();
  const api::TokenInfo& token = token_of(exchange.request());
  brokers::require_audience(brokers::Audience::sites, &token, "A site agent");
  leader.links().open(brokers::LinkId{++last_link_}, token,
                      exchange.accept(transport::site_link_options, {{"Tutti-Site", token.name}}));
}

void Doors::show_health(transport::Exchange& exchange) const {
  const std::optional<Absence>& absence = office_.absence();
  const bool stands_by = absence && absence->kind == Absence::Kind::standby;
  const bool will_do = !absence || (stands_by && exchange.request().query != "leader");
  const char* status = !absence ? "leader" : stands_by ? "standby" : "storage";
  exchange.respond({.status = will_do ? 200U : 503U,
                    .content_type = "application/json",
                    .body = json::serialize(json::object{{"status", status}}) + "\n"});
}

void Doors::show_metrics(const transport::ExchangePtr& exchange) {
  if (!office_.config().public_metrics.value_or(false) && !office_.absence()) {
    token_of(exchange->request());
  }
  const auto show = [exchange, metrics = office_.around().metrics](const Readings& readings) {
    exchange->respond({.content_type = "text/plain; version=0.0.4; charset=utf-8",
                       .body = metrics->render(readings)});
  };
  Readings readings{.leads = !office_.absence(), .connections = office_.clients().size()};
  if (!readings.leads) {
    show(readings);
    return;
  }
  Leader& leader = office_.leader();
  readings.standing = leader.coordinator().standing_count();
  readings.undecided = leader.coordinator().undecided_count();
  readings.notify_backlog = leader.notify_backlog();
  const std::vector<brokers::SiteStatus> sites = leader.coordinator().sites();
  for (const brokers::SiteStatus& site : sites) {
    const SiteDescription& description = site.record.description;
    readings.sites.push_back({description.name, site.link.has_value(), description.node_count});
  }
  leader.links().ask(sites, {"site.load", "{}"},
                     [show, readings](const SiteLinks::Answers& answers) mutable {
                       for (std::size_t index = 0; index < answers.size(); ++index) {
                         readings.sites[index].load = load_in(answers[index]);
                       }
                       show(readings);
                     });
}

const api::TokenInfo& Doors::token_of(const transport::HttpRequest& request) {
  const std::optional<std::string> secret = request.bearer_token();
  if (!secret) {
    throw Failure(Reason::unauthenticated, "Send a token, as 'Authorization: Bearer TOKEN'.");
  }
  return office_.directory().authenticate(*secret, read_clocks().instant());
}

}  // namespace tutti::actors::broker
