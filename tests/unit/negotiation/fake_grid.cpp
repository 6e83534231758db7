#include "tests/unit/negotiation/fake_grid.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <boost/describe/enum_to_string.hpp>
#include <utility>

#include "protocol/invariant.hpp"
#include "protocol/limits.hpp"

namespace tutti::brokers {

toys::Case five_hours(std::vector<toys::Site> sites, Count nodes,
                      std::optional<std::vector<SiteChoice>> entries, int latest_end) {
  return {.sites = std::move(sites),
          .request = {.nodes = nodes,
                      .duration = std::chrono::hours{5},
                      .earliest_start = hour(0),
                      .latest_end = hour(latest_end),
                      .sites = std::move(entries)}};
}

FakeGrid::FakeGrid(const toys::Case& toy)
    : search{.transaction = {.epoch = 1, .request = 7},
             .demand = {.duration = toy.request.duration.value(), .dry_run = toy.request.dry_run},
             .total = toy.request.nodes.value(),
             .prefer = toy.prefer(),
             .single_site = toy.request.single_site,
             .fewest_sites = !toy.request.sites,
             .from = toy.request.earliest_start.value(),
             .latest_start = toy.latest_start(),
             .site_wait = limits::default_site_wait,
             .hold_life = limits::default_negotiation_life} {
  for (const SiteChoice& entry : toy.entries()) {
    search.candidates.push_back({.site = entry.name,
                                 .selector = {.pool = entry.pool},
                                 .min = entry.min,
                                 .max = std::min(entry.max.value_or(search.total), search.total)});
  }
  for (const toys::Site& site : toy.sites) {
    sites[site.name].calendar = site;
  }
}

const Outcome& FakeGrid::run() {
  Negotiation negotiation(search);
  Progress progress = negotiation.start(now());
  while (!progress.outcome) {
    invariant(++round_trips < 100, "a negotiation ends");
    progress = round_trip(negotiation, progress.messages);
  }
  for (const SiteMessage& last : progress.messages) {
    sites.at(last.site).answer(last.message);
  }
  EXPECT_FALSE(negotiation.next_deadline());
  outcome = std::move(*progress.outcome);
  check_holds();
  return outcome;
}

Progress FakeGrid::round_trip(Negotiation& negotiation, const std::vector<SiteMessage>& messages) {
  Progress all;
  const auto gather = [&](Progress more) {
    all.messages.insert(all.messages.end(), more.messages.begin(), more.messages.end());
    if (more.outcome) {
      EXPECT_FALSE(all.outcome);
      all.outcome = std::move(more.outcome);
    }
  };
  std::vector<SiteAnswer> answers;
  for (const SiteMessage& sent : messages) {
    if (auto answer = sites.at(sent.site).answer(sent.message)) {
      answers.push_back({.site = sent.site, .answer = std::move(*answer)});
    }
  }
  if (const auto loss = losses.find(round_trips); loss != losses.end()) {
    sites.at(loss->second).hold.reset();
    gather(negotiation.on_site_lost({loss->second}, now()));
  }
  // Backwards and twice: neither may matter.
  std::ranges::reverse(answers);
  for (const SiteAnswer& answer : answers) {
    gather(negotiation.on_answer(answer, now()));
    gather(negotiation.on_answer(answer, now()));
  }
  if (!all.outcome && std::ranges::all_of(all.messages, [](const SiteMessage& sent) {
        return std::holds_alternative<wire::CancelHold>(sent.message);
      })) {
    waited = negotiation.next_deadline().value().time_since_epoch();
    gather(negotiation.on_time(now()));
  }
  return all;
}

void FakeGrid::check_holds() const {
  std::map<std::string, QuestionId> claimed;
  const auto* agreement = std::get_if<Agreement>(&outcome.result);
  if (agreement != nullptr && !search.demand.dry_run) {
    for (const SiteHold& hold : agreement->holds) {
      claimed[hold.site] = hold.question;
    }
  }
  for (const auto& [name, site] : sites) {
    EXPECT_EQ(site.hold, claimed.contains(name) ? std::optional{claimed[name]} : std::nullopt)
        << "at site " << name;
  }
}

toys::Verdict FakeGrid::verdict() const {
  if (const auto* agreement = std::get_if<Agreement>(&outcome.result)) {
    return {.start = agreement->start, .counts = agreement->counts};
  }
  return {.refusal = error().reason, .start = error().earliest_start};
}

std::vector<std::string> FakeGrid::story() const {
  std::vector<std::string> lines;
  for (const Step& step : outcome.steps) {
    std::string line = boost::describe::enum_to_string(step.step, "?");
    line += step.site ? " " + *step.site : "";
    line += step.count ? fmt::format(" {}", *step.count) : "";
    line += step.counts ? fmt::format(" {}", fmt::join(*step.counts, "+")) : "";
    line +=
        step.start ? fmt::format(" at {}h", (*step.start - hour(0)) / std::chrono::hours{1}) : "";
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace tutti::brokers
