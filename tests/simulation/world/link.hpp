#pragma once

#include <memory>
#include <string>

#include "tests/simulation/world/stage.hpp"

namespace tutti::simulation {

class BrokerProcess;
class SiteProcess;

/// One connection. It delivers in order until it ends, and its two ends learn of that separately.
class Link : public std::enable_shared_from_this<Link> {
 public:
  Link(Stage& stage, brokers::LinkId id, BrokerProcess& broker, SiteProcess& site);

  brokers::LinkId id() const { return id_; }
  const std::string& site_name() const;

  void send(wire::ToSite message);
  void send(wire::ToBroker message);

  /// What that end has already sent still arrives.
  void close_at_site();
  void close_at_broker();
  /// Loses all that is on its way.
  void sever();

 private:
  void tell_site_of_end();
  void tell_broker_of_end();

  Stage& stage_;
  brokers::LinkId id_;
  BrokerProcess& broker_;
  SiteProcess& site_;
  std::string lane_to_site_;
  std::string lane_to_broker_;
  bool open_at_site_ = true;
  bool open_at_broker_ = true;
  bool severed_ = false;
};

}  // namespace tutti::simulation
