#include "tests/integration/harness/client.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "protocol/rpc.hpp"

namespace tutti::harness {

Client::Client(actors::transport::DialOptions options)
    : socket_(std::make_unique<actors::transport::BlockingClient>(std::move(options))) {}

json::value Client::call(std::string_view method, const json::value& params) {
  Result<json::value> result = finish(begin(method, params));
  if (const auto* error = std::get_if<Error>(&result)) {
    throw Failure(*error);
  }
  return std::get<json::value>(std::move(result));
}

Error Client::refusal(std::string_view method, const json::value& params) {
  const Result<json::value> result = finish(begin(method, params));
  if (const auto* value = std::get_if<json::value>(&result)) {
    throw std::runtime_error(
        fmt::format("{} should have failed, and gave {}", method, json::serialize(*value)));
  }
  return std::get<Error>(result);
}

std::int64_t Client::begin(std::string_view method, const json::value& params) {
  socket_->send(rpc::encode_call(++last_id_, method, params));
  return last_id_;
}

Result<json::value> Client::finish(std::int64_t id) {
  while (!answers_.contains(id)) {
    if (!receive_one(patience)) {
      throw std::runtime_error("The broker did not answer a call");
    }
  }
  return std::move(answers_.extract(id).mapped());
}

std::optional<json::value> Client::next_event(Millis limit) {
  while (events_.empty()) {
    if (!receive_one(limit)) {
      return std::nullopt;
    }
  }
  std::optional<json::value> event = std::move(events_.front());
  events_.pop_front();
  return event;
}

json::value Client::await_event(std::string_view type) {
  while (std::optional<json::value> event = next_event()) {
    if (event->at("type").as_string() == type) {
      return *std::move(event);
    }
  }
  throw std::runtime_error(fmt::format("No event {} came", type));
}

bool Client::receive_one(Millis limit) {
  const std::optional<std::string> frame = socket_->receive(limit);
  if (!frame) {
    return false;
  }
  auto message = rpc::decode_from_server(*frame);
  if (auto* response = std::get_if<rpc::Response>(&message)) {
    answers_.emplace(response->id.as_int64(), std::move(response->result));
  } else {
    events_.push_back(std::get<rpc::Call>(std::move(message)).params);
  }
  return true;
}

std::string text_of(const json::value& value) { return std::string(value.as_string()); }

}  // namespace tutti::harness
