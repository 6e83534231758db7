#include "tests/integration/api/schema_check.hpp"

#include <algorithm>
#include <map>

#include "tests/integration/harness/client.hpp"

namespace tutti::harness {
namespace {

bool has_schema_type(const json::value& value, const std::string& type) {
  const std::map<std::string, bool> matches{
      {"null", value.is_null()},     {"boolean", value.is_bool()},  {"integer", value.is_int64()},
      {"number", value.is_number()}, {"string", value.is_string()}, {"array", value.is_array()},
      {"object", value.is_object()}};
  return matches.at(type);
}

std::string departure_of_fields(const json::object& fields, json::object rules,
                                const json::value& document) {
  if (const json::array* required = rules["required"].if_array()) {
    for (const json::value& name : *required) {
      if (!fields.contains(name.as_string())) {
        return text_of(name) + " is missing";
      }
    }
  }
  const json::value of_others = rules["additionalProperties"];
  const json::object* properties = rules["properties"].if_object();
  for (const auto& field : fields) {
    const json::value* rule =
        properties == nullptr ? &of_others : properties->if_contains(field.key());
    const std::string departure =
        rule == nullptr ? "not described" : schema_departure(field.value(), *rule, document);
    if (!departure.empty()) {
      return std::string(field.key()) + ": " + departure;
    }
  }
  return {};
}

}  // namespace

std::string schema_departure(const json::value& value, const json::value& schema,
                             const json::value& document) {
  const json::object& rules = schema.as_object();
  if (const json::value* reference = rules.if_contains("$ref")) {
    return schema_departure(value, document.at_pointer(text_of(*reference).substr(1)), document);
  }
  if (const json::value* choices = rules.if_contains("anyOf")) {
    const bool fits = std::ranges::any_of(choices->as_array(), [&](const json::value& choice) {
      return schema_departure(value, choice, document).empty();
    });
    return fits ? "" : schema_departure(value, choices->at(0), document);
  }
  if (rules.empty()) {
    return {};
  }
  const json::value* words = rules.if_contains("enum");
  if (!has_schema_type(value, text_of(rules.at("type"))) ||
      (words != nullptr && std::ranges::count(words->as_array(), value) == 0)) {
    return json::serialize(value) + " is not " + json::serialize(rules);
  }
  if (const json::array* items = value.if_array()) {
    for (const json::value& item : *items) {
      if (std::string found = schema_departure(item, rules.at("items"), document); !found.empty()) {
        return found;
      }
    }
  }
  return value.is_object() ? departure_of_fields(value.get_object(), rules, document) : "";
}

}  // namespace tutti::harness
