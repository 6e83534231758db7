#include "cli/views/words.hpp"

#include <fmt/format.h>

#include "protocol/time_text.hpp"

namespace tutti::cli {

std::string joined(const std::vector<std::string>& words) {
  return fmt::format("{}", fmt::join(words, ", "));
}

std::string joined(const std::vector<ReservationId>& ids) {
  std::string text;
  for (const ReservationId& id : ids) {
    text += (text.empty() ? "" : ", ") + id.text;
  }
  return text;
}

std::string roughly(Duration duration) {
  if (duration >= std::chrono::days{1}) {
    return format_duration(std::chrono::round<std::chrono::hours>(duration));
  }
  if (duration >= std::chrono::minutes{10}) {
    return format_duration(std::chrono::round<std::chrono::minutes>(duration));
  }
  return format_duration(duration);
}

std::string section(std::string_view heading, const Table& table) {
  return table.empty() ? ""
                       : fmt::format("\n{}\n{}", paint(Tone::accent, heading), table.render(2));
}

}  // namespace tutti::cli
