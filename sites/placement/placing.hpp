#pragma once

#include <vector>

#include "sites/placement/picker.hpp"

// What a need gets at one start. allocator.hpp has the meanings.

namespace tutti::sites {

/// Picks as much of `counts` as fits. Under quotas this is what "fits" means, for offers and holds
/// alike: the policies are followed only where they get as far.
Picker pack_tightly(const Survey& survey, const std::vector<Count>& counts,
                    Picker::Reach reach = Picker::Reach::borrowed);

ClaimPtr place_claim(const Scope& scope, const std::vector<Count>& counts, Instant start,
                     const Candidates& preferred);
ClaimPtr repair_claim(const Scope& scope, const std::vector<Count>& counts, Instant start);

}  // namespace tutti::sites
