#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/error.hpp"
#include "protocol/part.hpp"
#include "sites/config.hpp"

// What a part and its people are called in Slurm. Each function needs `config.slurm`.

namespace tutti::sites::slurm {

/// Such as "tutti_sdsc_r-7k2m9q".
std::string reservation_name(const SiteConfig& config, const ReservationId& id);

/// The name of a stopgap, which keeps nodes for a change that is not yet decided.
std::string stopgap_name(const SiteConfig& config, const ReservationId& id, std::size_t number);

/// Whose reservation or stopgap this is. Nothing for every name that this site cannot have made.
std::optional<ReservationId> owner_of(const SiteConfig& config, std::string_view name);

/// The local accounts of the owner and of those members who have one, sorted. None if the owner
/// has none.
std::vector<std::string> accounts(const SiteConfig& config, const std::string& owner,
                                  const std::vector<std::string>& members);

/// Why a Slurm site can give no part on these terms, if it cannot.
std::optional<Error> obstacle(const SiteConfig& config, const Terms& terms);

}  // namespace tutti::sites::slurm
