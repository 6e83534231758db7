#pragma once

#include <algorithm>
#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "protocol/settings_reader.hpp"
#include "sites/config.hpp"

// One reader for each table of the site file.

namespace tutti::sites::file {

/// Reads host lists that may name only the site's own nodes.
class KnownNodes {
 public:
  /// Borrows the names of `config`'s pools, or of its `[slurm] nodes`.
  explicit KnownNodes(const SiteConfig& config);

  NodeNames operator()(const Setting& setting) const;
  void check(const Setting& where, const std::string& node) const;

 private:
  /// Empty when only Slurm knows them.
  std::unordered_set<std::string_view> names_;
};

/// A name that can stand in `--site NAME/POOL:4`, in a file name and in Slurm.
std::string read_name(const Setting& setting);

/// A host list in which no node stands twice.
NodeNames read_distinct_nodes(const Setting& setting);

/// By the enumerators' names, with hyphens for underscores.
template <class Enum>
Enum read_word(const Setting& setting) {
  std::vector<std::string> words;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
      [&](auto each) { std::ranges::replace(words.emplace_back(each.name), '_', '-'); });
  return static_cast<Enum>(setting.one_of(words));
}

std::vector<PoolConfig> read_pools(const std::vector<Setting>& tables);
PowerConfig read_power(const Setting& table, const SiteConfig& config, const KnownNodes& known);
WorkConfig read_work(const Setting& table, const SiteConfig& config);
SlurmConfig read_slurm(const Setting& table);
std::vector<ResourceClassConfig> read_resource_classes(const std::vector<Setting>& tables,
                                                       const KnownNodes& known);

}  // namespace tutti::sites::file
