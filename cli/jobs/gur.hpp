#pragma once

#include <filesystem>
#include <string_view>

#include "cli/jobs/job_file.hpp"

// The job files of GUR, the TeraGrid's co-scheduler.

namespace tutti::cli {

/// Whether the text has a [metajob] section.
bool is_gur(std::string_view text);

JobFile parse_gur(const std::filesystem::path& path, std::string_view text);

}  // namespace tutti::cli
