#pragma once

#include <boost/describe/enum.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/request.hpp"

// What a broker asks of one site for one reservation, and what the site gives.

namespace tutti {

struct TaskShape {
  Count slots_per_task = 1;
  std::optional<Count> max_tasks_per_node;
  std::optional<Count> tasks_per_slot;
  std::optional<Bytes> memory_per_task;

  bool operator==(const TaskShape&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskShape, (),
                      (slots_per_task, max_tasks_per_node, tasks_per_slot, memory_per_task))

/// What is the same at every site of a reservation, the times apart.
struct Terms {
  std::string owner;
  std::string consumer;
  std::vector<std::string> members;
  bool preemptible = false;
  /// Absent when counts are of whole nodes.
  std::optional<TaskShape> tasks;
  std::vector<ResourceWish> resources;

  bool operator==(const Terms&) const = default;
};
BOOST_DESCRIBE_STRUCT(Terms, (), (owner, consumer, members, preemptible, tasks, resources))

/// Which of a site's nodes count. A site that stands twice in a request has two of these.
struct Selector {
  std::optional<std::string> pool;
  std::vector<std::string> labels;
  std::optional<std::string> hosts;

  bool operator==(const Selector&) const = default;
};
BOOST_DESCRIBE_STRUCT(Selector, (), (pool, labels, hosts))

/// Nodes that each give a reservation the same.
struct NodeGroup {
  /// A host list.
  std::string hosts;
  Count slots = 0;
  /// 0 for whole nodes.
  Count tasks = 0;
  /// The slots that each node had when it was claimed, if not `slots`. A reload may add more.
  std::optional<Count> node_slots;

  bool operator==(const NodeGroup&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeGroup, (), (hosts, slots, tasks, node_slots))

BOOST_DEFINE_ENUM_CLASS(InstanceFate, kept, moved, new_)

/// The resource handle that one node of a part gets.
struct HandleUse {
  std::string id;
  std::string node;
  std::int64_t score = 0;
  std::map<std::string, InstanceFate> instances;
  /// Each free node's score. Only with `explain`, and never stored.
  std::optional<std::map<std::string, std::int64_t>> scores;

  bool operator==(const HandleUse&) const = default;
};
BOOST_DESCRIBE_STRUCT(HandleUse, (), (id, node, score, instances, scores))

/// The nodes behind one selector's count.
struct Placement {
  std::vector<NodeGroup> groups;
  std::vector<HandleUse> handles;
  std::optional<std::string> slurm_reservation;

  bool operator==(const Placement&) const = default;
};
BOOST_DESCRIBE_STRUCT(Placement, (), (groups, handles, slurm_reservation))

/// Why a part is not whole.
struct Problem {
  std::string site;
  std::string reason;
  std::vector<std::string> nodes;

  bool operator==(const Problem&) const = default;
};
BOOST_DESCRIBE_STRUCT(Problem, (), (site, reason, nodes))

/// The side of a part that the broker owns. `counts` runs beside `selectors`, and may hold zeros.
struct PartSpec {
  Terms terms;
  Interval interval;
  std::vector<Selector> selectors;
  std::vector<Count> counts;

  bool operator==(const PartSpec&) const = default;
};
BOOST_DESCRIBE_STRUCT(PartSpec, (), (terms, interval, selectors, counts))

/// The side of a part that the site owns. `placements` runs beside the spec's `selectors`.
struct PartPlan {
  /// Rises whenever the site alters the rest.
  std::int64_t revision = 0;
  std::vector<Placement> placements;
  std::vector<Problem> problems;

  bool operator==(const PartPlan&) const = default;
};
BOOST_DESCRIBE_STRUCT(PartPlan, (), (revision, placements, problems))

}  // namespace tutti
