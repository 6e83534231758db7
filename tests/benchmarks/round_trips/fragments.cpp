#include "tests/benchmarks/round_trips/fragments.hpp"

#include <algorithm>
#include <random>
#include <string>

namespace tutti::round_trips {
namespace {

using std::chrono::hours;

constexpr Count nodes_of_a_site = 8;
constexpr hours fragmented_time = std::chrono::weeks{4};

class PlainSearcher {
 public:
  PlainSearcher(const std::vector<toys::Site>& sites, const Request& request)
      : from_(request.earliest_start.value()), counts_(sites.size()) {
    const Duration duration = request.duration.value();
    for (const toys::Site& site : sites) {
      std::vector<Count>& free = free_.emplace_back();
      for (Instant start = from_; start + duration <= request.latest_end; start += hours{1}) {
        free.push_back(site.free_nodes(std::nullopt, {start, start + duration}));
      }
    }
  }

  PlainSearch run(Count total) {
    if (distribute(0, total)) {
      ++search_.round_trips;
    } else {
      search_.verdict.refusal = Reason::no_fit;
    }
    return search_;
  }

 private:
  /// In descending lexicographic order.
  bool distribute(std::size_t site, Count left) {
    if (site == counts_.size()) {
      return left == 0 && hold_rounds();
    }
    for (counts_[site] = std::min(left, nodes_of_a_site); counts_[site] >= 0; --counts_[site]) {
      if (distribute(site + 1, left - counts_[site])) {
        return true;
      }
    }
    return false;
  }

  std::ptrdiff_t earliest(std::size_t site, std::ptrdiff_t from) const {
    const std::vector<Count>& free = free_[site];
    return std::find_if(free.begin() + from, free.end(),
                        [&](Count count) { return count >= counts_[site]; }) -
           free.begin();
  }

  bool hold_rounds() {
    for (std::ptrdiff_t from = 0; from < std::ssize(free_.front());) {
      ++search_.round_trips;
      std::vector<std::ptrdiff_t> holds;
      for (std::size_t site = 0; site < counts_.size(); ++site) {
        if (counts_[site] > 0) {
          holds.push_back(earliest(site, from));
        }
      }
      from = std::ranges::max(holds);
      if (from == std::ranges::min(holds) && from < std::ssize(free_.front())) {
        search_.verdict = {.start = from_ + hours{from}, .counts = counts_};
        return true;
      }
    }
    return false;
  }

  Instant from_;
  /// For each site and each hour, the nodes that could start then.
  std::vector<std::vector<Count>> free_;
  std::vector<Count> counts_;
  PlainSearch search_;
};

}  // namespace

std::vector<toys::Site> fragmented_sites(Instant from) {
  std::mt19937_64 engine(1);
  const auto some_hours = [&engine] { return hours{1 + static_cast<int>(engine() % 12)}; };
  std::vector<toys::Site> sites;
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    toys::Site site = toys::uniform_site(name, nodes_of_a_site);
    site.horizon = forever;
    for (toys::Node& node : site.nodes) {
      for (Instant start = from + some_hours(); start < from + fragmented_time;) {
        node.blocked.push_back({start, start + some_hours()});
        start = node.blocked.back().end + some_hours();
      }
    }
    sites.push_back(std::move(site));
  }
  return sites;
}

Request random_request(const std::vector<toys::Site>& sites, Instant from, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  return {.nodes = 4 + static_cast<Count>(engine() % 13),
          .duration = hours{2 + static_cast<int>(engine() % 4)},
          .earliest_start = from + hours{12},
          .latest_end = from + fragmented_time,
          .sites = toys::Case{.sites = sites}.entries()};
}

PlainSearch search_plainly(const std::vector<toys::Site>& sites, const Request& request) {
  return PlainSearcher(sites, request).run(request.nodes.value());
}

}  // namespace tutti::round_trips
