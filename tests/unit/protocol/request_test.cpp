#include "protocol/request.hpp"

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "protocol/json_codec.hpp"
#include "tests/fixtures/refusal.hpp"

namespace tutti {
namespace {

using fixtures::refusal_by;
using testing::HasSubstr;

Error verdict_on(const std::string& fields) {
  return refusal_by([&] { validate(from_json<Request>(parse_json("{" + fields + "}"))); });
}

TEST(RequestChecks, ARefusalNamesTheField) {
  const std::string sound = R"("nodes": 4, "duration": 7200, )";
  const std::string tasks = R"("tasks": 4, "duration": 60, )";
  const std::string too_long = '"' + std::string(257, 'x') + '"';
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("duration": 60)", "nodes"},
      {R"("nodes": 4)", "duration"},
      {R"("nodes": 0, "duration": 60)", "nodes"},
      {R"("nodes": 1.5, "duration": 60)", "nodes"},
      {R"("nodes": "4", "duration": 60)", "nodes"},
      {R"("nodes": 18446744073709551615, "duration": 60)", "nodes"},
      {R"("nodes": 4, "duration": 0)", "duration"},
      {R"("nodes": 4, "duration": "1h")", "duration"},
      {R"("nodes": 4, "duration": 9000000000000000000)", "duration"},
      {sound + R"("tasks": 4)", "tasks"},
      {sound + R"("walltime": 4)", "walltime"},
      {sound + R"("prefer": "speed")", "prefer"},
      {sound + R"("start": 1799020800)", "start"},
      {sound + R"("start": "now", "latest_end": "2027-01-05T01:00:00Z")", "start"},
      {sound + R"("earliest_start": "2027-01-05T00:00:00Z", "latest_end": "2027-01-05T01:59:59Z")",
       "latest_end"},
      {sound + R"("sites": [])", "sites"},
      {sound + R"("sites": [{"name": "a", "min": 3}, {"name": "b", "min": 2}])", "sites"},
      {sound + R"("sites": [{"name": "a"}, {"name": "a", "pool": "gpu"}])", "sites"},
      {sound + R"("sites": [{"name": "a"}, {"min": 1}])", "sites[1].name"},
      {sound + R"("sites": [{"name": "a", "min": 3, "max": 2}])", "sites[0].min"},
      {sound + R"("sites": [{"name": "a", "hosts": "c[1-"}])", "sites[0].hosts"},
      {sound + R"("sites": [{"name": "a", "mni": 1}])", "sites[0].mni"},
      {sound + R"("memory_per_task": 1024)", "memory_per_task"},
      {tasks + R"("slots_per_task": 2, "tasks_per_slot": 2)", "tasks_per_slot"},
      {tasks + R"("max_tasks_per_node": 0)", "max_tasks_per_node"},
      {sound + R"("resources": [{"class": "disk"}, {"class": "disk"}])", "resources"},
      {sound + R"("resources": [{"class": "disk", "priority": -1}])", "resources[0].priority"},
      {sound + R"("members": ["grace", ""])", "members[1]"},
      {sound + R"("name": )" + too_long, "name"},
      {sound + R"("key": )" + too_long, "key"},
      {sound + R"("consumer": )" + too_long, "consumer"}};
  for (const auto& [fields, field] : cases) {
    const Error error = verdict_on(fields);
    EXPECT_EQ(error.reason, Reason::invalid) << fields;
    EXPECT_EQ(error.field, field) << fields;
  }
}

TEST(RequestChecks, WhatLiesJustWithinTheRulesIsAccepted) {
  Request request{
      .nodes = 4,
      .duration = Duration{60},
      .earliest_start = Instant{},
      .latest_end = Instant{Duration{60}},
      .sites = {{{.name = "a", .min = 1, .pool = "cpu"}, {.name = "a", .min = 3, .pool = "gpu"}}},
      .slots_per_task = 1,
      .name = std::string(256, 'x')};
  EXPECT_NO_THROW(validate(request));
  request.sites = {{{.name = "a", .min = 4}, {.name = "b", .min = 4}}};
  request.single_site = true;
  EXPECT_NO_THROW(validate(request));
}

TEST(RequestChecks, ALimitIsGivenInTheRefusal) {
  Request request{.nodes = 1, .duration = Duration{60}, .sites = std::vector<SiteChoice>(257)};
  EXPECT_THAT(refusal_by([&] { validate(request); }).message, HasSubstr("limit is 256"));
  EXPECT_THAT(verdict_on(R"("name": )" + std::string(32, '[') + std::string(32, ']')).message,
              HasSubstr("limit of 32"));
}

TEST(RequestChecks, AChangeMustChangeSomething) {
  Change change{.id = {"r-1"}, .if_version = 1};
  EXPECT_THAT(refusal_by([&] { validate(change); }).message, HasSubstr("Say what to change"));
  change.members.emplace();
  EXPECT_NO_THROW(validate(change));
  change.nodes = -1;
  EXPECT_EQ(refusal_by([&] { validate(change); }).field, "nodes");
}

}  // namespace
}  // namespace tutti
