#include "cli/version.hpp"

namespace tutti::cli {

std::string_view program_version() { return TUTTI_VERSION; }

}  // namespace tutti::cli
