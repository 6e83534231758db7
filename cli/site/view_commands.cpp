#include <fmt/format.h>

#include <map>
#include <tuple>

#include "actors/site/admin_socket.hpp"
#include "cli/output/table.hpp"
#include "cli/service/options.hpp"
#include "cli/site/site_command.hpp"
#include "protocol/hostlist.hpp"
#include "protocol/json_codec.hpp"
#include "protocol/local_time.hpp"
#include "protocol/site_status.hpp"
#include "protocol/text.hpp"

namespace tutti::cli {
namespace {

/// One row for all the nodes of a pool that are alike, as `sinfo` does it.
Table site_node_table(const std::vector<NodeView>& nodes) {
  struct Alike {
    const NodeView* first = nullptr;
    std::vector<std::string> names;
    Count slots = 0;
    Count free_slots = 0;
  };
  const auto use_of = [](const NodeView& node) -> std::string_view {
    return node.state != NodeState::up     ? ""
           : node.free_slots == node.slots ? "idle"
           : node.free_slots == 0          ? "taken"
                                           : "mixed";
  };
  std::vector<Alike> rows;
  std::map<std::tuple<std::string, NodeState, PowerState, std::string_view, std::string>,
           std::size_t>
      row_of;
  bool all_on = true;
  for (const NodeView& node : nodes) {
    const auto [entry, added] = row_of.try_emplace(
        {node.pool, node.state, node.power, use_of(node), node.reason.value_or("")}, rows.size());
    Alike& row = added ? rows.emplace_back(Alike{.first = &node}) : rows[entry->second];
    row.names.push_back(node.name);
    row.slots += node.slots;
    row.free_slots += node.free_slots;
    all_on = all_on && node.power == PowerState::on;
  }
  Table table({"POOL", "STATE", "POWER", "USE", "NODES", "FREE SLOTS", "HOSTS", "REASON"});
  for (const Alike& row : rows) {
    const NodeView& node = *row.first;
    table.add(
        {node.pool,
         Cell(enum_name(node.state), node.state == NodeState::up ? Tone::good : Tone::warning),
         all_on ? "" : enum_name(node.power), use_of(node), Cell::number(std::ssize(row.names)),
         Cell::number(fmt::format("{}/{}", row.free_slots, row.slots)),
         compress_hostlist(row.names), node.reason.value_or("")});
  }
  return table;
}

Table site_block_table(const std::vector<Block>& blocks) {
  Table table({"BLOCK", "HOSTS", "WHEN", "REASON"});
  for (const Block& block : blocks) {
    table.add(
        {block.id, block.nodes, format_local(Interval{block.start, block.end}), block.reason});
  }
  return table;
}

Table site_handle_table(const std::vector<HandleView>& handles) {
  Table table({"HANDLE", "OWNER", "CLASS", "NODE", "KEPT UNTIL"});
  for (const HandleView& handle : handles) {
    for (const InstanceView& instance : handle.instances) {
      table.add({handle.id, handle.owner, instance.class_, instance.node,
                 format_local(instance.kept_until)});
    }
  }
  return table;
}

Table site_spare_table(const std::vector<SpareView>& rules) {
  Table table({"RULE", "HOSTS", "RESOURCE", "LIMIT", "NOW", "MET"});
  for (const SpareView& rule : rules) {
    table.add({rule.rule, rule.nodes, rule.resource, Cell::number(rule.limit),
               Cell::number(rule.value), rule.satisfied ? Cell("yes") : Cell("no", Tone::warning)});
  }
  return table;
}

void print_site_status(const json::value& result) {
  const auto site = from_json<SiteView>(result, Strictness::lenient);
  print(fmt::format("Site {} is {}: {}, {}, {}.\n", paint(Tone::strong, printable(site.name)),
                    site.online ? paint(Tone::good, "online")
                                : paint(Tone::warning, "offline") + " (the agent's log says why)",
                    counted(std::ssize(site.nodes), "node"), counted(site.parts, "part"),
                    counted(site.holds, "hold")));
  if (site.unavailable) {
    print(fmt::format("It takes no new parts: {}\n", printable(*site.unavailable)));
  }
  if (site.energy_saved_kwh) {
    print(fmt::format("Turning nodes off has saved {:.1f} kWh.\n", *site.energy_saved_kwh));
  }
  for (const Table& table : {site_node_table(site.nodes), site_block_table(site.blocks),
                             site_handle_table(site.handles), site_spare_table(site.spare)}) {
    if (!table.empty()) {
      print("\n" + table.render());
    }
  }
}

void print_site_parts(const json::value& result) {
  Table table({"ID", "STATE", "OWNER", "CONSUMER", "WHEN", "COUNT", "HOSTS", "NOTE"});
  for (const PartView& part :
       from_json<std::vector<PartView>>(result.at("parts"), Strictness::lenient)) {
    std::vector<std::string> notes;
    if (part.preemptible) {
      notes.emplace_back("preemptible");
    }
    for (const Problem& problem : part.problems) {
      notes.push_back("degraded: " + problem.reason);
    }
    table.add({part.id.text, enum_name(part.state), part.owner,
               part.consumer == part.owner ? "" : part.consumer,
               format_local(Interval{part.start, part.end}), Cell::number(part.count), part.nodes,
               Cell(fmt::format("{}", fmt::join(notes, "; ")), Tone::warning)});
  }
  print(table.empty() ? "The grid has no parts here.\n" : table.render());
}

auto showing_site(const char* command, void (*print_for_people)(const json::value&)) {
  return [=](const Arguments& arguments) {
    const json::value result = actors::agent::call_agent(state_folder(arguments, "site"), command);
    (arguments.json() ? print_json : print_for_people)(result);
    return 0;
  };
}

}  // namespace

std::vector<Command> site_view_commands() {
  return {{.name = "status",
           .summary = "Show the link to the broker, the nodes and the blocks",
           .examples = {"tutti site status", "tutti site status --json"},
           .options = {state_option("site")},
           .run = showing_site("status", print_site_status)},
          {.name = "parts",
           .summary = "List what the grid has booked here",
           .details = "The list comes from the site's own records, whatever the broker believes.",
           .examples = {"tutti site parts"},
           .options = {state_option("site")},
           .run = showing_site("parts", print_site_parts)}};
}

}  // namespace tutti::cli
