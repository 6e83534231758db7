// What a million standing parts cost a site: memory, the time from a restart to the first booking,
// and the time of each booking after that.

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/hostlist.hpp"
#include "protocol/invariant.hpp"
#include "sites/parts/stranded.hpp"
#include "sites/site.hpp"
#include "sites/store/site_store.hpp"
#include "support/sqlite.hpp"
#include "support/temp_folder.hpp"

namespace tutti::benchmarks {
namespace {

constexpr Instant opening{Duration{1'800'000'000}};
constexpr Now present{opening, {}};
constexpr Count nodes_in_site = 10'000;
constexpr Count nodes_in_part = 4;
constexpr Duration row_length = std::chrono::hours{2};

wire::Term the_term() { return {"4xwb7k2m9qh3c5zt", 1, 1}; }
Terms the_terms() { return {.owner = "ada", .consumer = "physics"}; }

template <class Work>
double seconds_of(Work work) {
  const auto before = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count();
}

/// Rows of parts across all the nodes. Each part leaves some of its row's time free, and the ids
/// are in no order of time, as a broker's are not.
void fill_store(const std::filesystem::path& file, const sites::SiteConfig& config, Count parts) {
  constexpr Count parts_in_row = nodes_in_site / nodes_in_part;
  constexpr std::size_t parts_in_write = 20'000;
  std::mt19937_64 random(1);
  sites::SiteStore store(file);
  sites::SiteWrite write{.progress = {{.term = the_term()}},
                         .nodes = {{.pools_digest = sites::digest_of(config.pools)}}};
  for (Count index = 0; index < parts; ++index) {
    const Count first = index % parts_in_row * nodes_in_part + 1;
    const Instant start = opening + index / parts_in_row * row_length;
    const Duration length = row_length - Duration{random() % 3'600};
    const NodeGroup group{fmt::format("n[{}-{}]", first, first + nodes_in_part - 1), 1};
    write.parts[{fmt::format("r-{:010x}", (index * 0x9e3779b97) & 0xffffffffff)}] =
        sites::PartRecord{.version = 1,
                          .incarnation = the_term().incarnation,
                          .spec = {the_terms(), {start, start + length}, {{}}, {nodes_in_part}},
                          .plan = {.placements = {{.groups = {group}}}}};
    if (write.parts.size() == parts_in_write) {
      store.write(std::exchange(write, {}));
    }
  }
  store.write(write);
}

double seconds_to_read_rows(const std::filesystem::path& file) {
  return seconds_of([&] {
    support::Sqlite sqlite(file);
    std::size_t bytes = 0;
    for (auto rows = sqlite.query("SELECT json FROM records"); rows.next();) {
      bytes += rows.text(0).size();
    }
    invariant(bytes > 0, "the store has records");
  });
}

/// Holds, prepares and commits. Writes count as done at once.
void book(sites::Site& site, std::int64_t number) {
  const ReservationId id{fmt::format("r-new{}", number)};
  const QuestionId question{{1, number, 0}, 1};
  site.on_message(wire::AskHold{question,
                                {id, the_terms(), {{}}, row_length},
                                {nodes_in_part},
                                opening,
                                opening + site.config().horizon,
                                std::chrono::seconds{30}},
                  present);
  site.on_message(wire::Prepare{question, id, 1}, present);
  site.take_effects();
  site.on_written(true, present);
  const sites::PreparedRecord& voted = site.records().prepared.at(id);
  site.on_message(wire::SetPart{{number, 1}, id, 1, question.transaction, voted.spec, voted.plan},
                  present);
}

void measure(Count parts, std::int64_t bookings) {
  const sites::SiteConfig config{
      .name = "bench",
      .pools = {{.name = "all", .nodes = expand_hostlist(fmt::format("n[1-{}]", nodes_in_site))}}};
  const support::TempFolder folder;
  const std::filesystem::path file = folder.path() / "site.db";
  fill_store(file, config, parts);
  const double floor = seconds_to_read_rows(file);

  sites::SiteSnapshot snapshot;
  std::optional<sites::Site> site;
  const double loading = seconds_of([&] { snapshot = sites::SiteStore(file).load(); });
  const double starting = seconds_of([&] {
    site.emplace(config, std::move(snapshot), present);
    site->on_connected(present);
    site->on_message(wire::Welcome{.term = the_term()}, present);
    site->on_message(wire::Ready{}, present);
    book(*site, 1);
  });
  std::vector<double> times;
  for (std::int64_t number = 2; number <= bookings + 1; ++number) {
    times.push_back(seconds_of([&] { book(*site, number); }));
  }
  std::ranges::sort(times);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{:>9} {:>8} {:>12.2f} {:>7.2f} {:>10.2f} {:>11.0f}\n", parts, usage.ru_maxrss / 1'024,
             floor, loading, loading + starting, times[times.size() / 2] * 1e6);
}

}  // namespace
}  // namespace tutti::benchmarks

int main(int argc, char** argv) {
  const bool quick = argc > 1 && std::string_view(argv[1]) == "--quick";
  const tutti::Count parts = quick ? 1'000 : 1'000'000;
  fmt::print("    parts peak MiB bare read, s load, s restart, s booking, us\n");
  // The smaller first, since the peak never falls.
  tutti::benchmarks::measure(parts / 10, quick ? 10 : 2'000);
  tutti::benchmarks::measure(parts, quick ? 10 : 2'000);
}
