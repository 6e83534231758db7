#include <sys/resource.h>

#include <filesystem>

#include "protocol/api.hpp"
#include "protocol/json_codec.hpp"
#include "support/files.hpp"
#include "tests/integration/faults/fault_test.hpp"
#include "tests/integration/harness/standbys.hpp"

namespace tutti::harness {
namespace {

/// With no room, every write to a file fails, as on a full disk. It takes no privilege.
void set_disk_room(const Daemon& daemon, bool has_room) {
  rlimit limit{};
  ASSERT_EQ(::prlimit(daemon.process_id(), RLIMIT_FSIZE, nullptr, &limit), 0);
  limit.rlim_cur = has_room ? limit.rlim_max : 0;
  ASSERT_EQ(::prlimit(daemon.process_id(), RLIMIT_FSIZE, &limit, nullptr), 0);
}

Reservation book_once_it_can(User& user, Request request) {
  request.key = "again";
  Reservation booked;
  wait_until("the request is booked", [&] {
    try {
      booked = user.book(request);
      return true;
    } catch (const Failure& failure) {
      const Reason reason = failure.error().reason;
      if (reason != Reason::storage && reason != Reason::site_unavailable) {
        throw;
      }
      return false;
    }
  });
  return booked;
}

}  // namespace

class Storage : public FaultTest {
 protected:
  support::Outcome on_ledger(Words words) {
    words.insert(words.begin(), "broker");
    words.insert(words.end(), {"--state", grid_.broker().state_folder()});
    return run_tutti(words);
  }

  void restart_on_ledger(const std::string& location) {
    grid_.broker().stop();
    Words& argv = grid_.broker().command().argv;
    argv.insert(argv.end(), {"--ledger", location});
    grid_.broker().start();
  }

  /// Such as "r-7k2m9q stray".
  Words differences_at(const std::string& name) {
    Words found;
    for (const auto& site : from_json<api::SiteList>(grid_.admin().call("site.list")).sites) {
      if (site.name == name && site.differences) {
        for (const api::SiteDifference& each : *site.differences) {
          found.push_back(each.reservation.text + " " + each.kind);
        }
      }
    }
    return found;
  }

  void settle_both() {
    for (const char* site : {"a", "b"}) {
      const std::size_t differences = differences_at(site).size();
      const json::value settled = grid_.admin().call("site.settle", {{"name", site}});
      EXPECT_EQ(settled.at("reservations").as_array().size(), differences);
      EXPECT_TRUE(eventually([&] { return differences_at(site).empty(); }));
    }
    expect_agreement();
  }
};

TEST_F(Storage, AFullDiskAtTheBrokerRefusesAndThenRecovers) {
  const Reservation kept = ada_.book(at_both());
  set_disk_room(grid_.broker(), false);
  EXPECT_EQ(ada_.refusal(at_both()).reason, Reason::storage);
  EXPECT_EQ(ada_.client().refusal("reservation.cancel", {{"id", id_of(kept).text}}).reason,
            Reason::storage);
  EXPECT_EQ(ada_.get(kept), kept);

  set_disk_room(grid_.broker(), true);
  EXPECT_EQ(book_once_it_can(ada_, at_both()).start, kept.start);
  EXPECT_EQ(ledger_of(grid_).size(), 2);
  expect_agreement();
}

TEST_F(Storage, AFullDiskAtASiteRefusesAndThenRecovers) {
  const Reservation cancelled = ada_.book(at_both(4));
  expect_agreement();
  set_disk_room(b_, false);
  EXPECT_THAT(ada_.refusal(at_both()).reason,
              testing::AnyOf(Reason::storage, Reason::site_unavailable));
  ada_.cancel(cancelled);

  set_disk_room(b_, true);
  EXPECT_EQ(book_once_it_can(ada_, at_both(4)).start, cancelled.start);
  b_.restart();
  expect_agreement();
}

TEST_F(Storage, ASecondBrokerOnTheFolderIsRefused) {
  const support::Outcome second = on_ledger({"--listen", "127.0.0.1:0"});
  EXPECT_EQ(second.exit_code, 1);
  EXPECT_THAT(second.errors, HasSubstr(grid_.broker().state_folder().string()));
  EXPECT_EQ(ada_.book(at_both()).state, State::confirmed);
}

TEST_F(Storage, ARestoredBrokerPresumesNothingUntilItIsSettled) {
  const Reservation kept = ada_.book(at_both(1));
  const Reservation since_cancelled = ada_.book(at_both(1));
  const std::string backup = grid_.folder() / "backup.sqlite";
  ASSERT_TRUE(on_ledger({"backup", backup}).ok());
  const Reservation since_made = ada_.book(at_both(2));
  ada_.cancel(since_cancelled);
  expect_agreement();

  restart_on_ledger(backup);
  wait_until("both are compared",
             [&] { return !differences_at("a").empty() && !differences_at("b").empty(); });
  await_sites();
  EXPECT_THAT(differences_at("a"),
              testing::UnorderedElementsAre(id_of(since_made).text + " stray",
                                            id_of(since_cancelled).text + " missing"));
  User ada(grid_, "ada");
  EXPECT_EQ(ada.get(kept), kept);
  EXPECT_TRUE(ada.get(since_cancelled).degraded);
  EXPECT_EQ(ada.book(at_both(2)).start, since_made.end);

  settle_both();
  EXPECT_TRUE(eventually([&] { return !ada.get(since_cancelled).degraded; }));
}

TEST_F(Storage, AWipedBrokerReleasesNothing) {
  const Reservation forgotten = ada_.book(at_both(4));
  expect_agreement();
  Broker& broker = grid_.broker();
  broker.kill();
  std::filesystem::remove_all(broker.state_folder());
  broker.start();
  Client admin = broker.connect(broker.admin_token());
  const json::value made = admin.call("token.create", {{"name", "a"}, {"role", "site"}});
  support::write_file_atomically(a_.token_file(), text_of(made.at("token")));
  a_.stop();
  a_.start();
  wait_until("a is back", [&] { return view_of(a_).online; });

  EXPECT_EQ(from_json<Reservation>(admin.call("reservation.create", to_json(only_at("a")))).start,
            forgotten.end);
  EXPECT_EQ(settled_parts_of(a_).size(), 2);
  admin.call("site.settle", {{"name", "a"}});
  EXPECT_TRUE(eventually([&] { return parts_of(a_).size() == 1; }));
}

TEST_F(Storage, AMigratedLedgerGoesOnAndTheOldOneIsRetired) {
  fixtures::Postgres postgres;
  const std::string url = postgres.new_ledger_url();
  Request request = at_both();
  request.key = "once";
  const Reservation booked = ada_.book(request);
  EXPECT_THAT(on_ledger({"migrate", "--to", url}).errors, HasSubstr("A broker is using"));
  grid_.broker().stop();
  const support::Outcome moved = on_ledger({"migrate", "--to", url});
  ASSERT_TRUE(moved.ok()) << moved.describe();
  EXPECT_THAT(moved.output, HasSubstr("1 reservation and 4 tokens"));
  EXPECT_THAT(on_ledger({"--listen", "127.0.0.1:0"}).errors, HasSubstr("has been migrated"));

  restart_on_ledger(url);
  await_sites();
  User ada(grid_, "ada");
  EXPECT_EQ(ada.book(request), booked);
  EXPECT_THAT(differences_at("a"), IsEmpty());
  ada.cancel(booked);
  expect_agreement();
}

TEST(Backups, MadeUnderLoadAreOfOneMoment) {
  Grid grid;
  Traffic traffic(grid, {&grid.broker()});
  traffic.await_booking();
  const std::int64_t before = traffic.booked();
  const std::string file = grid.folder() / "backup.sqlite";
  const support::Outcome made =
      run_tutti({"broker", "backup", file, "--state", grid.broker().state_folder(), "--json"});
  ASSERT_TRUE(made.ok()) << made.describe();
  const json::value rows = parse_json(made.output).at("rows");
  EXPECT_GE(rows.at("bookings").as_int64(), before);
  EXPECT_EQ(rows.at("bookings"), rows.at("request_keys"));
  EXPECT_THAT(traffic.finish(), IsEmpty());
}

TEST(PostgresOutage, ACommitWhoseAnswerIsLostIsLookedUp) {
  fixtures::Postgres postgres;
  Grid grid({.arguments = {"--ledger", postgres.new_ledger_url()}});
  const Site& site = grid.add_site("a", pool_of("a[1-2]"));
  // The commit of a booking hangs until a row appears in `go`, and then succeeds.
  postgres.sql(R"(
      CREATE TABLE public.go ();
      CREATE FUNCTION public.hang() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE NOT EXISTS (SELECT FROM public.go) LOOP PERFORM pg_sleep(0.05); END LOOP;
        RETURN NULL;
      END $$;
      CREATE CONSTRAINT TRIGGER hang AFTER INSERT ON ledger1.bookings INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION public.hang())");
  Request request = nodes_for(1, hours{1});
  request.key = "once";
  const Error unknown = User(grid, "ada").refusal(request);
  EXPECT_EQ(unknown.reason, Reason::storage);
  EXPECT_THAT(unknown.message, HasSubstr("same key"));
  postgres.sql("INSERT INTO public.go DEFAULT VALUES");

  const std::vector<PartView> parts = settled_parts_of(site);
  ASSERT_EQ(parts.size(), 1);
  grid.wait_until_online("a");
  EXPECT_EQ(User(grid, "ada").book(request).id, parts[0].id);
  EXPECT_THAT(discrepancies_at(site, ledger_of(grid)), IsEmpty());
}

TEST(PostgresOutage, RefusesWithStorageAndEndsByItself) {
  fixtures::Postgres postgres;
  Grid grid({.arguments = {"--ledger", postgres.new_ledger_url() + "&password=hunter2"}});
  grid.add_site("a", pool_of("a[1-2]"));
  User ada(grid, "ada");
  const Reservation kept = ada.book(nodes_for(1, hours{1}));
  postgres.crash();
  EXPECT_EQ(ada.refusal(nodes_for(1, hours{1})).reason, Reason::storage);
  EXPECT_EQ(ada.client().refusal("reservation.list").reason, Reason::storage);

  postgres.start();
  EXPECT_EQ(book_once_it_can(ada, nodes_for(1, hours{1})).start, kept.start);
  EXPECT_EQ(ada.get(kept), kept);
  EXPECT_EQ(settled_parts_of(grid.site("a")).size(), 2);
  EXPECT_THAT(grid.broker().log(), testing::Not(HasSubstr("hunter2")));
}

}  // namespace tutti::harness
