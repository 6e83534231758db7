#include "actors/site/admin_socket.hpp"

#include <fmt/format.h>

#include <map>
#include <system_error>

#include "actors/transport/local_socket.hpp"
#include "protocol/json_codec.hpp"
#include "protocol/rpc.hpp"

namespace tutti::actors::agent {
namespace {

constexpr std::int64_t admin_socket_version = 1;

std::string exchange_with_agent(const std::filesystem::path& state_folder,
                                std::string_view request) {
  std::optional<std::string> reply;
  try {
    reply = transport::call_local(admin_socket_path(state_folder), request, admin_call_limit);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::permission_denied) {
      throw Failure(Reason::forbidden,
                    fmt::format("You may not use {}. Run this as the agent's own user, or as root.",
                                state_folder.string()));
    }
    throw Failure(Reason::site_unavailable,
                  fmt::format("{}. The command may still take effect: see `tutti site status`.",
                              error.what()));
  }
  if (!reply) {
    throw Failure(Reason::site_unavailable,
                  fmt::format("No site agent runs on {}. Start one with `tutti site run`, or name "
                              "its folder with --state.",
                              state_folder.string()));
  }
  return *reply;
}

}  // namespace

std::filesystem::path admin_socket_path(const std::filesystem::path& state_folder) {
  return state_folder / "agent.sock";
}

json::value call_agent(const std::filesystem::path& state_folder, std::string_view command,
                       json::value arguments) {
  const json::object request{
      {"version", admin_socket_version}, {"command", command}, {"arguments", std::move(arguments)}};
  const std::string encoded = json::serialize(request);
  rpc::require_utf8(encoded);
  json::value reply = parse_json(exchange_with_agent(state_folder, encoded));
  if (const json::value* error = reply.as_object().if_contains("error")) {
    throw Failure(from_json<Error>(*error, Strictness::lenient));
  }
  return std::move(reply.at("result"));
}

AdminRequest decode_admin_request(std::string_view text) {
  auto fields = from_json<std::map<std::string, json::value>>(parse_json(text));
  if (fields["version"] != admin_socket_version) {
    throw Failure(Reason::invalid,
                  "The running agent is of another release than this command. Restart the agent.");
  }
  return {.command = from_json<std::string>(fields["command"]),
          .arguments = std::move(fields["arguments"])};
}

std::string encode_admin_reply(Result<json::value> result) {
  json::object reply;
  if (const auto* error = std::get_if<Error>(&result)) {
    reply["error"] = to_json(*error);
  } else {
    reply["result"] = std::get<json::value>(std::move(result));
  }
  return json::serialize(reply);
}

}  // namespace tutti::actors::agent
