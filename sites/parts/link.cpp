#include "sites/parts/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "sites/parts/admission.hpp"

namespace tutti::sites {
namespace {

constexpr std::size_t parts_on_a_page = 2'000;

}  // namespace

Link::Link(Turn& turn, Scribe& scribe, const Book& book)
    : turn_(turn), scribe_(scribe), book_(book) {}

void Link::open(SiteDescription description) {
  close();
  state_ = State::greeting;
  described_ = description;
  const SiteSnapshot& records = scribe_.records();
  wire::Hello hello{
      .description = std::move(description), .term = term(), .applied = records.progress.applied};
  for (const auto& [id, prepared] : records.prepared) {
    hello.prepared.push_back({prepared.hold.transaction, prepared.term.incarnation, id});
  }
  turn_.effects.messages.clear();
  turn_.effects.hang_up = false;
  send(std::move(hello));
}

void Link::close() {
  state_ = State::offline;
  ++connections_;
  acknowledgement_due_ = false;
  all_reports_due_ = false;
}

void Link::hang_up(std::string why) {
  turn_.effects.notices.push_back(std::move(why));
  if (state_ != State::offline) {
    turn_.effects.hang_up = true;
    close();
  }
}

void Link::list_parts() {
  wire::PartList page;
  for (const auto& [id, part] : scribe_.records().parts) {
    if (part.spec.interval.end > turn_.instant()) {
      page.parts.push_back(
          {id, part.version, part.incarnation, part.spec.interval.end, part.spec.terms.members});
    }
    if (page.parts.size() == parts_on_a_page) {
      send(std::exchange(page, {}));
    }
  }
  page.last = true;
  send(std::move(page));
}

bool Link::on_welcome(const wire::Welcome& welcome) {
  if (welcome.protocol != wire::protocol_version) {
    hang_up(fmt::format("The broker speaks protocol {}, and this site {}. Upgrade the older one.",
                        welcome.protocol, wire::protocol_version));
  } else if (!is_sane(welcome.resume.seq)) {
    hang_up("The broker's welcome is out of range.");
  } else if (welcome.term.incarnation == term().incarnation && welcome.term.epoch < term().epoch) {
    hang_up("This broker has been succeeded by another, so the site will not follow it.");
  } else {
    ProgressRecord& progress = scribe_.edit_progress();
    progress.term = welcome.term;
    progress.applied = welcome.resume;
    state_ = State::catching_up;
  }
  return state_ == State::catching_up;
}

void Link::on_ready() {
  if (state_ == State::catching_up) {
    state_ = State::ready;
    all_reports_due_ = true;
  }
}

void Link::send(wire::ToBroker message) {
  if (state_ != State::offline) {
    turn_.effects.messages.push_back(std::move(message));
  }
}

void Link::describe(SiteDescription description) {
  if (description != described_) {
    described_ = description;
    send(wire::Describe{std::move(description)});
  }
}

void Link::flush(const std::set<ReservationId>& changed) {
  if (std::exchange(acknowledgement_due_, false)) {
    scribe_.at_leisure(
        [&] { send_once_stored(wire::Applied{scribe_.records().progress.applied}); });
  }
  if (state_ != State::ready) {
    return;
  }
  const std::set<ReservationId>& unreported = book_.unreported();
  std::vector<ReservationId> due;
  if (std::exchange(all_reports_due_, false)) {
    std::ranges::set_union(unreported, book_.replanned(), std::back_inserter(due));
  } else {
    std::ranges::copy_if(changed, std::back_inserter(due),
                         [&](const ReservationId& id) { return unreported.contains(id); });
  }
  for (const ReservationId& id : due) {
    send_once_stored(book_.report(id));
  }
}

void Link::send_once_stored(wire::ToBroker message) {
  scribe_.once_stored([this, connection = connections_, kept = std::move(message)]() mutable {
    if (connection == connections_) {
      send(std::move(kept));
    }
  });
}

}  // namespace tutti::sites
