#pragma once

#include <string_view>

namespace tutti::cli {

/// The version in the project's CMakeLists.txt.
std::string_view program_version();

}  // namespace tutti::cli
