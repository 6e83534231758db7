#pragma once

#include <memory>

#include "actors/site/companion.hpp"

namespace tutti::actors {

/// Ties a `sites::work::Foreman` to the site, the broker and the launchers.
std::unique_ptr<Companion> make_work_companion(const CompanionHost& host);

}  // namespace tutti::actors
