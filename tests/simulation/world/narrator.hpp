#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/simulation/world/world.hpp"

namespace tutti::simulation {

/// Tells what happens, a line at a time. Reservations are called r1, r2, ... as they first appear.
class Narrator : public Observer {
 public:
  enum class Detail {
    /// What users and administrators are told.
    outcomes,
    /// And the messages and writes that commit or recover.
    protocol,
    /// And every message whole, with the time.
    everything
  };

  explicit Narrator(World& world);

  Detail detail = Detail::protocol;

  std::vector<std::string> take_lines() { return std::exchange(lines_, {}); }
  /// The ledger's standing reservations, and what each site has on disk and holds.
  void describe_state();
  ReservationId id_of(const std::string& alias) const;

  void on_heard_by_site(const std::string& site, const wire::ToSite& message) override;
  void on_heard_by_broker(const std::string& site, const wire::ToBroker& message) override;
  void on_site_write(const std::string& site, const sites::SiteWrite& write) override;
  void on_ledger_write(const brokers::LedgerWrite& write) override;
  void on_admin_reply(const std::string& site, const sites::AdminReply& reply) override;
  void on_reply(const brokers::Reply& reply) override;
  void on_event(const brokers::EventRecord& event) override;
  void on_remark(const std::string& process, const std::string& text) override;

 private:
  void say(Detail level, const std::string& line);
  std::string alias(const ReservationId& id);
  std::string summary(const Reservation& reservation);

  World& world_;
  std::vector<ReservationId> seen_;
  std::vector<std::string> lines_;
};

}  // namespace tutti::simulation
