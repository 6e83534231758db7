#include "protocol/json_codec.hpp"
#include "protocol/work.hpp"
#include "tests/integration/site/site_test.hpp"

// The broker's side of work, with the test itself speaking for the sites.

namespace tutti::harness {

class WorkMethods : public testing::Test {
 protected:
  Client site_client(const std::string& name) {
    return grid_.broker().connect(grid_.create_token(name, "site"));
  }

  static api::WorkSubmitted submit(Client& client, std::optional<ReservationId> in = {}) {
    const api::WorkSubmission submission{{{.command = {"echo", "hi"}, .flops = 1e9}},
                                         std::move(in)};
    return from_json<api::WorkSubmitted>(client.call("work.submit", to_json(submission)));
  }

  static api::WorkReply fetch(Client& site) {
    return from_json<api::WorkReply>(site.call("work.request", to_json(request)));
  }

  static std::string state_of(Client& client, const std::string& id) {
    return text_of(client.call("work.get", {{"id", id}}).at("state"));
  }

  static inline const api::WorkRequest request{
      .host = "a1", .flops_per_second = 1e9, .iops_per_second = 1e9, .polls = true};

  Grid grid_{{.config = "[work]\nsilence = '2s'\nmax_attempts = 1\nretry_after = '7s'"}};
  Client ada_ = grid_.client("ada");
};

TEST_F(WorkMethods, CarryAUnitThroughARestartToItsWatcher) {
  const api::WorkSubmitted submitted = submit(ada_);
  grid_.broker().restart();
  Client ada = grid_.client("ada");
  Client site = site_client("a");
  const std::int64_t watch = ada.begin("work.events", {{"after", submitted.seq}, {"wait", 60}});
  EXPECT_EQ(state_of(ada, "w-1"), "queued");

  json::value without_polls = to_json(request);
  without_polls.as_object()["queued_seconds"] = 600;
  without_polls.as_object().erase("polls");
  const auto reply = from_json<api::WorkReply>(site.call("work.request", without_polls));
  EXPECT_THAT(reply.units.at(0).command, ElementsAre("echo", "hi"));
  EXPECT_EQ(std::get<json::value>(ada.finish(watch)).at_pointer("/events/0/type"), "work.sent");
  site.call("work.report", {{"id", "w-1"}, {"exit_code", 0}, {"output", "hi\n"}});

  const json::value page = ada.call("work.list");
  EXPECT_EQ(page.at_pointer("/units/0/output"), "hi\n");
  EXPECT_TRUE(page.at("cursor").is_null());
  EXPECT_EQ(ada.call("work.count").at("done"), 1);
  EXPECT_EQ(ada.call("work.events", {{"wait", 1}}).at("events"), json::array());
  EXPECT_EQ(fetch(site).retry_after, Duration{7});
  EXPECT_EQ(grid_.client("bob").refusal("work.get", {{"id", "w-1"}}).reason, Reason::not_found);
}

TEST_F(WorkMethods, GiveUpOnASilentHost) {
  submit(ada_);
  Client site = site_client("a");
  ASSERT_EQ(fetch(site).units.size(), 1);
  EXPECT_TRUE(eventually([&] { return state_of(ada_, "w-1") == "failed"; }));
}

TEST_F(WorkMethods, CancelWithTheReservationAndWithTheUser) {
  grid_.add_site("a", pool_of("a1"));
  User ada(grid_, "ada");
  const Reservation booked = ada.book(nodes_for(1, hours{1}));
  submit(ada_, booked.id);
  submit(ada_);
  ada.cancel(booked);
  EXPECT_EQ(state_of(ada_, "w-1"), "cancelled");
  EXPECT_EQ(state_of(ada_, "w-2"), "queued");
  Client admin = grid_.admin();
  admin.call("user.remove", {{"name", "ada"}});
  EXPECT_EQ(state_of(admin, "w-2"), "cancelled");
}

TEST_F(WorkMethods, OfferBoundUnitsOnceTheReservationBegins) {
  grid_.add_site("a", pool_of("a1"));
  Client site = site_client("a");
  const Instant soon = std::chrono::ceil<Duration>(std::chrono::system_clock::now()) + Duration{3};
  const Reservation booked =
      User(grid_, "ada").book({.nodes = 1, .duration = hours{1}, .earliest_start = soon});
  submit(ada_, booked.id);
  api::WorkPoll poll;
  wait_until("the site hears of it", [&] {
    const auto news = from_json<api::WorkNews>(site.call("work.poll", to_json(poll)));
    poll.news = news.news;
    return !news.reservations.empty();
  });
  EXPECT_GE(std::chrono::system_clock::now(), booked.start);
  EXPECT_EQ(fetch(site).units.at(0).reservation, booked.id);
}

}  // namespace tutti::harness
