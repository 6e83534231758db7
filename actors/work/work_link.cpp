#include "actors/work/work_link.hpp"

#include <utility>

#include "protocol/rpc.hpp"
#include "protocol/text.hpp"
#include "support/log.hpp"

namespace tutti::actors {
namespace {

constexpr Millis work_redial_pause{1'000};

bool is_final(const Error& error) {
  return error.reason == Reason::invalid || error.reason == Reason::not_found ||
         error.reason == Reason::conflict;
}

}  // namespace

WorkLink::WorkLink(Mailbox mailbox, std::function<void(bool)> changed)
    : mailbox_(std::move(mailbox)),
      changed_(std::move(changed)),
      redial_(mailbox_, [this] { dial(); }) {}

void WorkLink::follow(Dialler dialler) {
  dialler_ = std::move(dialler);
  redial_.cancel();
  dial();
}

void WorkLink::call(std::string_view method, const json::value& params, Answered answered) {
  calls_.emplace(++last_id_, std::move(answered));
  connection_->send(rpc::encode_call(last_id_, method, params));
}

void WorkLink::dial() {
  drop();
  dialler_([this, mailbox = mailbox_, generation = generation_](const auto& result) {
    mailbox.post([this, generation, result] {
      if (generation == generation_) {
        on_dialled(result);
      }
    });
  });
}

void WorkLink::on_dialled(const transport::DialResult& result) {
  if (const auto* failure = std::get_if<transport::DialFailure>(&result)) {
    try_again(failure->error.message);
    return;
  }
  const auto post = [this, mailbox = mailbox_, generation = generation_](Mailbox::Task task) {
    mailbox.post([this, generation, run = std::move(task)] {
      if (generation == generation_) {
        run();
      }
    });
  };
  connection_ = std::get<transport::Dialled>(result).connection;
  connection_->start({.on_message =
                          [this, post](std::string text) {
                            post([this, frame = std::move(text)] { on_frame(frame); });
                          },
                      .on_close =
                          [this, post](transport::Closed how) {
                            post([this, why = std::move(how.reason)] { try_again(why); });
                          }});
  changed_(true);
}

void WorkLink::on_frame(const std::string& frame) try {
  const auto message = rpc::decode_from_server(frame);
  const auto* response = std::get_if<rpc::Response>(&message);
  const auto* id = response == nullptr ? nullptr : response->id.if_int64();
  auto call = calls_.extract(id == nullptr ? 0 : *id);
  if (response == nullptr || call.empty()) {
    throw Failure(Reason::internal, "The broker answered a call that was never made.");
  }
  if (const auto* error = std::get_if<Error>(&response->result);
      error != nullptr && !is_final(*error)) {
    throw Failure(*error);
  }
  call.mapped()(response->result);
} catch (const Failure& failure) {
  support::log::warning("Work pauses. {}", printable(failure.what()));
  try_again(failure.what());
}

void WorkLink::drop() {
  ++generation_;
  calls_.clear();
  if (const transport::ConnectionPtr connection = std::exchange(connection_, nullptr)) {
    connection->close();
    changed_(false);
  }
}

// The site's own link tells the administrator of an outage.
void WorkLink::try_again(std::string_view why) {
  support::log::debug("The link for work is down. {}", printable(why));
  drop();
  redial_.set_after(work_redial_pause);
}

}  // namespace tutti::actors
