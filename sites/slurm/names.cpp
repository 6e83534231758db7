#include "sites/slurm/names.hpp"

#include <fmt/core.h>

#include <set>

#include "protocol/text.hpp"

namespace tutti::sites::slurm {
namespace {

std::string name_prefix(const SiteConfig& config) {
  return config.slurm->prefix.value_or("tutti_" + config.name) + "_";
}

}  // namespace

std::string reservation_name(const SiteConfig& config, const ReservationId& id) {
  return name_prefix(config) + id.text;
}

std::string stopgap_name(const SiteConfig& config, const ReservationId& id, std::size_t number) {
  return fmt::format("{}.{}", reservation_name(config, id), number);
}

std::optional<ReservationId> owner_of(const SiteConfig& config, std::string_view name) {
  const std::string prefix = name_prefix(config);
  if (!name.starts_with(prefix)) {
    return std::nullopt;
  }
  std::string_view id = name.substr(prefix.size());
  if (id.size() > 2 && id[id.size() - 2] == '.' && id.back() >= '1' && id.back() <= '9') {
    id.remove_suffix(2);
  }
  // An id has no '_', so the names of a site "a_b" are never taken for those of a site "a".
  constexpr std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz0123456789-";
  if (!id.starts_with("r-") || id.find_first_not_of(alphabet) != std::string_view::npos) {
    return std::nullopt;
  }
  return ReservationId{std::string(id)};
}

std::vector<std::string> accounts(const SiteConfig& config, const std::string& owner,
                                  const std::vector<std::string>& members) {
  if (!config.users.contains(owner)) {
    return {};
  }
  std::set<std::string> found{config.users.at(owner)};
  for (const std::string& member : members) {
    if (const auto account = config.users.find(member); account != config.users.end()) {
      found.insert(account->second);
    }
  }
  return {found.begin(), found.end()};
}

std::optional<Error> obstacle(const SiteConfig& config, const Terms& terms) {
  if (!config.users.contains(terms.owner)) {
    return Error{.reason = Reason::forbidden,
                 .message = fmt::format("{} has no local account at site {}. Ask its administrator "
                                        "to add one under [users] in the site file.",
                                        quote(terms.owner), quote(config.name))};
  }
  const char* field = terms.tasks                ? "tasks"
                      : terms.preemptible        ? "preemptible"
                      : !terms.resources.empty() ? "resources"
                                                 : nullptr;
  if (field == nullptr) {
    return std::nullopt;
  }
  return Error{.reason = Reason::invalid,
               .message = fmt::format("Site {} is run by Slurm, and cannot give '{}': it reserves "
                                      "whole nodes only, plain and for certain.",
                                      quote(config.name), field),
               .field = field};
}

}  // namespace tutti::sites::slurm
