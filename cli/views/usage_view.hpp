#pragma once

#include <string>
#include <vector>

#include "protocol/api.hpp"

namespace tutti::cli {

/// The columns by which usage is told apart.
struct UsageGrouping {
  bool user = true;
  bool consumer = true;
  bool site = true;
};

/// Adds up the rows that the grouping does not tell apart, and blanks the other columns.
std::vector<api::UsageRow> group_usage(const std::vector<api::UsageRow>& rows, UsageGrouping by);

std::string render_usage(const api::Usage& usage);
std::string render_usage_csv(const api::Usage& usage, UsageGrouping by);

}  // namespace tutti::cli
