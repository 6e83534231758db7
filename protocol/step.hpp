#pragma once

#include <boost/describe/enum.hpp>
#include <optional>
#include <string>
#include <vector>

#include "protocol/ids.hpp"
#include "protocol/time.hpp"

namespace tutti {

/// `retry` means that another request got in the way, and the search began again.
BOOST_DEFINE_ENUM_CLASS(StepKind, hold, refused, cancel, offer, shift, commit, retry)

/// One thing that happened in a negotiation, as `explain` tells it.
struct Step {
  StepKind step = StepKind::hold;
  std::optional<std::string> site;
  std::optional<Count> count;
  std::optional<Instant> start;
  std::optional<std::vector<Count>> counts;

  bool operator==(const Step&) const = default;
};
BOOST_DESCRIBE_STRUCT(Step, (), (step, site, count, start, counts))

}  // namespace tutti
