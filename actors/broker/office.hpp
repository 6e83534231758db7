#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "actors/broker/actors.hpp"
#include "actors/broker/clients.hpp"
#include "actors/broker/leader.hpp"
#include "actors/runtime/timer.hpp"
#include "brokers/access/directory.hpp"

namespace tutti::actors::broker {

/// The broker actor's state, as the API's methods and the doors use it. It outlasts terms, so that
/// while the ledger fails, users who are connected hear why.
class Office {
 public:
  Office(Runtime& runtime, const BrokerActor& self, Mailbox mailbox, BrokerSetup setup);

  const brokers::BrokerConfig& config() const { return setup_.config; }
  const Surroundings& around() const { return around_; }
  Clients& clients() { return clients_; }

  /// Why the broker does not lead, if it does not.
  const std::optional<Absence>& absence() const { return absence_; }

  /// Throws `Failure` with the absence, unless the broker leads.
  Leader& leader();
  /// The same, but a leader that the ledger has failed still knows who may read.
  brokers::Directory& directory();

  /// Records what an administrator did to the directory, in `leader().batch()`. Once that is on
  /// disk, runs `then` and closes the connections of the tokens that are gone.
  void store_access(api::AuditEntry entry, std::function<void()> then);

 private:
  void on_lead(brokers::TermStart& start);
  void on_absence(const Absence& absence);
  void make_admin_token();
  void expel_lapsed();
  void report_start();
  Error refusal() const;

  BrokerSetup setup_;
  Mailbox mailbox_;
  Surroundings around_;
  Clients clients_;
  Timer next_expiry_;
  std::optional<Absence> absence_ = Absence{Absence::Kind::standby, "The broker is starting."};
  std::optional<brokers::Directory> directory_;
  std::unique_ptr<Leader> leader_;
};

}  // namespace tutti::actors::broker
