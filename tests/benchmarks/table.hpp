#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The one table that `tests/benchmarks/run` prints, in Markdown.

namespace tutti::benchmarks {

/// Times, in seconds.
class Samples {
 public:
  void add(double seconds) { all_.push_back(seconds); }
  void add(const Samples& more) { all_.insert(all_.end(), more.all_.begin(), more.all_.end()); }

  std::size_t size() const { return all_.size(); }
  double total() const { return std::accumulate(all_.begin(), all_.end(), 0.0); }
  double mean() const { return total() / static_cast<double>(all_.size()); }
  double median() const { return percentile(50); }
  double percentile(std::size_t percent) const {
    std::vector<double> sorted = all_;
    std::ranges::sort(sorted);
    return sorted.at(std::min(sorted.size() - 1, sorted.size() * percent / 100));
  }

 private:
  std::vector<double> all_;
};

/// To three figures, in the unit that suits it.
inline std::string time_text(double seconds) {
  if (seconds < 0.9995e-3) {
    return fmt::format("{:.3g} µs", seconds * 1e6);
  }
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", seconds * 1e3)
                          : fmt::format("{:.3g} s", seconds);
}

inline std::string times_text(double ratio) {
  return fmt::format("{:.{}f}×", ratio, ratio < 1 ? 2 : ratio < 20 ? 1 : 0);
}

struct TableRow {
  std::string what;
  std::string measured;
  std::string against;
  /// Measured over against, unless it says otherwise.
  std::string ratio;
  std::string target;
  std::optional<bool> met;
};

inline void print_row(const TableRow& row) {
  fmt::print("| {} | {} | {} | {} | {} | {} |\n", row.what, row.measured, row.against, row.ratio,
             row.target, row.met ? (*row.met ? "met" : "**missed**") : "");
  std::fflush(stdout);
}

}  // namespace tutti::benchmarks
