#pragma once

#include <boost/json/object.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "brokers/access/rights.hpp"
#include "protocol/json.hpp"

namespace tutti::brokers {

class SchemaWriter;

struct MethodSchemas {
  json::object params;
  json::object result;
};

struct MethodDescription {
  std::string_view name;
  Audience audience = Audience::administrators;
  std::string_view summary;
  /// The parameters that must be given.
  std::vector<std::string> required;
  MethodSchemas (*schemas)(SchemaWriter&) = nullptr;
};

/// The OpenRPC document that `rpc.discover` gives.
json::object describe_api(const std::vector<MethodDescription>& methods);

}  // namespace tutti::brokers
