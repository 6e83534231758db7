#include "actors/broker/office.hpp"

#include <fmt/core.h>

#include <system_error>
#include <utility>

#include "support/files.hpp"
#include "support/log.hpp"

namespace tutti::actors::broker {

Office::Office(Runtime& runtime, const BrokerActor& self, Mailbox mailbox, BrokerSetup setup)
    : setup_(std::move(setup)),
      mailbox_(std::move(mailbox)),
      around_{.runtime = runtime,
              .broker = self,
              .ledger = LedgerService(
                  runtime, setup_.config.ledger,
                  {.mailbox = mailbox_,
                   .on_lead = [this](brokers::TermStart& start) { on_lead(start); },
                   .on_absence = [this](const Absence& absence) { on_absence(absence); }}),
              .aide = spawn_aide(runtime),
              .metrics = std::make_shared<Metrics>()},
      clients_(around_, static_cast<std::size_t>(config().max_unauthenticated)),
      next_expiry_(mailbox_, [this] { expel_lapsed(); }) {}

Leader& Office::leader() {
  if (!leader_) {
    throw Failure(refusal());
  }
  return *leader_;
}

brokers::Directory& Office::directory() {
  if (!directory_) {
    throw Failure(refusal());
  }
  return *directory_;
}

void Office::store_access(api::AuditEntry entry, std::function<void()> then) {
  support::log::info("{} {} by {}: {}", entry.action, entry.subject, entry.by, entry.detail);
  entry.time = read_clocks().instant();
  leader().batch().audit.push_back(std::move(entry));
  leader().store([this, then = std::move(then)] {
    then();
    expel_lapsed();
  });
}

void Office::on_lead(brokers::TermStart& start) {
  const Instant now = read_clocks().instant();
  absence_.reset();
  directory_.emplace(std::move(start.tokens), start.users);
  leader_ = std::make_unique<Leader>(around_, mailbox_, config(), clients_, start);
  directory_->forget_expired(now, leader_->batch());
  expel_lapsed();
  if (setup_.new_admin_token || !directory_->has_administrator(now)) {
    make_admin_token();
  } else {
    report_start();
  }
}

void Office::on_absence(const Absence& absence) {
  absence_ = absence;
  if (std::exchange(leader_, nullptr)) {
    Error error = refusal();
    error.message += " What you asked may or may not have been done: repeat it with the same key.";
    clients_.interrupt(error);
  }
  if (absence.kind != Absence::Kind::storage) {
    directory_.reset();
    clients_.expel_all({transport::CloseCode::try_again_later, absence.message});
  }
  if (absence.kind == Absence::Kind::fatal) {
    around_.runtime.stop(1);
  } else {
    report_start();
  }
}

/// The file comes first: a token that the ledger has, and nobody else, would lock everyone out.
void Office::make_admin_token() {
  const api::NewToken made =
      directory().create_administrator(read_clocks().instant(), leader().batch());
  try {
    support::write_file_atomically(setup_.admin_token_file, made.token + "\n");
  } catch (const std::system_error& error) {
    support::log::error("The administrator's token cannot be saved: {}", error.what());
    on_absence({Absence::Kind::fatal, error.what()});
    return;
  }
  store_access({.by = "broker",
                .action = "token.create",
                .subject = made.id,
                .detail = "an administrator's, in " + setup_.admin_token_file.string()},
               [this] {
                 setup_.new_admin_token = false;
                 report_start();
               });
}

void Office::expel_lapsed() {
  if (!directory_) {
    return;
  }
  const Now now = read_clocks();
  clients_.expel_lapsed(*directory_, now.instant());
  if (leader_) {
    // With no farewell, so that an agent whose token was replaced dials again at once.
    for (const brokers::LinkId link : leader_->links().lapsed(*directory_, now.instant())) {
      leader_->close_link(link);
    }
  }
  const std::optional<Instant> next = directory_->next_expiry(now.instant());
  next_expiry_.set(next ? std::optional(now.when(*next)) : std::nullopt);
}

void Office::report_start() {
  if (const auto report = std::exchange(setup_.on_started, nullptr)) {
    report();
  }
}

Error Office::refusal() const {
  const Absence& absence = absence_.value();
  return {absence.kind == Absence::Kind::standby ? Reason::broker_unavailable : Reason::storage,
          absence.message};
}

}  // namespace tutti::actors::broker
