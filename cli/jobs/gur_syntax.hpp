#pragma once

#include <filesystem>
#include <string_view>

#include "protocol/settings_reader.hpp"

namespace tutti::cli {

/// An INI file in which a value may be a Python dictionary, which is parsed and never evaluated.
/// The result is one table: the keys of [metajob] in lower case, and any others as "section.key".
/// Every value but a dictionary or a list is text. Throws `Failure` (invalid), with the line.
SettingsFile parse_gur_syntax(const std::filesystem::path& path, std::string_view text);

/// Whether this line, in any case and with any spaces, opens the [metajob] section.
bool opens_metajob(std::string_view line);

}  // namespace tutti::cli
