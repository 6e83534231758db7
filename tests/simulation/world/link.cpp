#include "tests/simulation/world/link.hpp"

#include <fmt/core.h>

#include <utility>

#include "tests/simulation/world/broker_process.hpp"
#include "tests/simulation/world/site_process.hpp"

namespace tutti::simulation {

Link::Link(Stage& stage, brokers::LinkId id, BrokerProcess& broker, SiteProcess& site)
    : stage_(stage),
      id_(id),
      broker_(broker),
      site_(site),
      lane_to_site_(fmt::format("{}/inbox/{}/", site.name(), static_cast<std::int64_t>(id))),
      lane_to_broker_(fmt::format("{}/inbox/{}/{}/", broker.name(), site.name(),
                                  static_cast<std::int64_t>(id))) {}

const std::string& Link::site_name() const { return site_.name(); }

void Link::send(wire::ToSite message) {
  if (severed_) {
    return;
  }
  Scheduler::Action deliver = [self = shared_from_this(), message = std::move(message)] {
    if (self->open_at_site_) {
      self->site_.hear(message);
    }
  };
  if (stage_.nature.repeats_message()) {
    stage_.post(lane_to_site_, Medium::network, deliver);
  }
  stage_.post(lane_to_site_, Medium::network, std::move(deliver));
}

void Link::send(wire::ToBroker message) {
  if (severed_) {
    return;
  }
  Scheduler::Action deliver = [self = shared_from_this(), message = std::move(message)] {
    if (self->open_at_broker_) {
      self->broker_.hear(*self, message);
    }
  };
  if (stage_.nature.repeats_message()) {
    stage_.post(lane_to_broker_, Medium::network, deliver);
  }
  stage_.post(lane_to_broker_, Medium::network, std::move(deliver));
}

void Link::close_at_site() {
  open_at_site_ = false;
  tell_broker_of_end();
}

void Link::close_at_broker() {
  open_at_broker_ = false;
  tell_site_of_end();
}

void Link::sever() {
  severed_ = true;
  stage_.scheduler.drop(lane_to_site_);
  stage_.scheduler.drop(lane_to_broker_);
  tell_site_of_end();
  tell_broker_of_end();
}

void Link::tell_site_of_end() {
  stage_.post(lane_to_site_, Medium::network, [self = shared_from_this()] {
    if (std::exchange(self->open_at_site_, false)) {
      self->site_.on_link_ended();
    }
  });
}

void Link::tell_broker_of_end() {
  stage_.post(lane_to_broker_, Medium::network, [self = shared_from_this()] {
    if (std::exchange(self->open_at_broker_, false)) {
      self->broker_.on_link_ended(*self);
    }
  });
}

}  // namespace tutti::simulation
