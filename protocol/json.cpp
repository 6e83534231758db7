#include "protocol/json.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>

#include "protocol/error.hpp"
#include "protocol/limits.hpp"

namespace tutti {

json::value parse_json(std::string_view text) {
  json::parse_options options;
  options.max_depth = limits::nesting_depth;
  json::error_code problem;
  json::value value = json::parse(text, problem, {}, options);
  if (problem == json::error::too_deep) {
    throw Failure(Reason::invalid, fmt::format("The JSON is nested deeper than the limit of {}.",
                                               limits::nesting_depth));
  }
  if (problem) {
    throw Failure(Reason::invalid, fmt::format("This is not JSON: {}.", problem.message()));
  }
  return value;
}

}  // namespace tutti
