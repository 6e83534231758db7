#include "sites/parts/questions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "sites/parts/admission.hpp"
#include "sites/parts/plans.hpp"

namespace tutti::sites {
namespace {

constexpr Millis longest_hold_life = std::chrono::hours{1};
constexpr std::size_t most_undecided = 10'000;
constexpr std::int64_t most_offer_steps = 100'000;

/// Up to this many rivals, the site asks again without them, to see whether they matter at all.
constexpr std::size_t rivals_worth_a_second_look = 4;

/// The nodes on which another's claim can cost this need something, by itself or through a quota.
NodeSet reach_of(const Need& need, const Estate& estate) {
  const Inventory& inventory = estate.inventory();
  const SiteLimits& limits = estate.config().limits;
  if (limits.max_nodes || limits.max_nodes_per_user) {
    return inventory.all();
  }
  NodeSet reach;
  for (const Selector& selector : need.selectors) {
    reach |= inventory.select(selector);
  }
  for (const Pool& pool : inventory.pools()) {
    if (!pool.config.shares.empty() && pool.nodes.intersects(reach)) {
      reach |= pool.nodes;
    }
  }
  return reach;
}

wire::OfferStep nothing_from(Instant start, const wire::Demand& demand) {
  const std::size_t selectors = demand.selectors.size();
  return {.start = start, .counts = std::vector<Count>(selectors == 1 ? 0 : selectors)};
}

bool gives_enough_throughout(const wire::Offer& offer, const std::vector<Count>& enough) {
  Count total = 0;
  for (const Count count : enough) {
    total += count;
  }
  return std::ranges::all_of(offer.steps, [&](const wire::OfferStep& step) {
    return step.total >= total &&
           (step.counts.empty() || std::ranges::equal(step.counts, enough, std::greater_equal{}));
  });
}

}  // namespace

Questions::Questions(const Turn& turn, const Scribe& scribe, Estate& estate, Book& book,
                     Holds& holds, const Outfitter& outfitter)
    : turn_(turn),
      scribe_(scribe),
      estate_(estate),
      book_(book),
      holds_(holds),
      outfitter_(outfitter) {}

wire::Capacity Questions::answer(const wire::AskCapacity& ask) const {
  if (std::optional<Error> error = obstacle(ask.demand)) {
    const std::vector<Count> none(ask.demand.selectors.size());
    return {.question = ask.question,
            .counts = none,
            .unlimited = none,
            .latest_end = turn_.instant() + estate_.config().horizon,
            .obstacle = std::move(error)};
  }
  wire::Capacity capacity = estate_.allocator().capacity(need_of(ask.demand));
  capacity.question = ask.question;
  return capacity;
}

std::optional<wire::Hold> Questions::answer(const wire::AskHold& ask) {
  const wire::Demand& demand = ask.demand;
  if (!demand.dry_run) {
    if (!holds_.admit(ask.question)) {
      return std::nullopt;
    }
    holds_.drop(ask.question.transaction);
  }
  wire::Hold hold{.question = ask.question};
  const std::optional<Inquiry> inquiry = admit(ask.question, demand, ask.from, ask.latest_start);
  if (!inquiry || !are_sane(ask.counts, demand.selectors.size()) ||
      std::ranges::max(ask.counts) == 0) {
    return hold;
  }
  Outfit outfit;
  Rivals wounded;
  {
    Lift lift(book_);
    lift.both_claims(demand.reservation);
    find_start(*inquiry, ask.counts, hold);
    outfit = hold.start ? place(*inquiry, ask, *hold.start, wounded) : Outfit{};
  }
  const ClaimPtr& claim = outfit.claim;
  if (!claim) {
    hold.start.reset();
    return hold;
  }
  const Instant start = std::exchange(*hold.start, *hold.start + inquiry->lag);
  PartSpec spec{.terms = demand.terms,
                .interval = {demand.began.value_or(claim->interval.start), claim->interval.end},
                .selectors = demand.selectors,
                .counts = ask.counts};
  if (demand.dry_run) {
    hold.placements = to_placements(estate_.inventory(), *claim, demand.selectors.size());
    attach(std::move(outfit.handles), hold.placements);
    return hold;
  }
  for (const Rival& rival : wounded) {
    holds_.drop(rival.hold.transaction);
  }
  holds_.add({.question = ask.question,
              .reservation = demand.reservation,
              .need = inquiry->need,
              .start = start,
              .spec = std::move(spec),
              .claim = claim,
              .explain = demand.explain,
              .lapses = turn_.now.monotonic + std::clamp(ask.life, Millis{0}, longest_hold_life)});
  return hold;
}

wire::Offer Questions::answer(const wire::AskOffer& ask) {
  std::optional<Inquiry> inquiry = admit(ask.question, ask.demand, ask.from, ask.latest_start);
  if (!inquiry || !are_sane(ask.enough, ask.demand.selectors.size())) {
    return {ask.question, {nothing_from(ask.from, ask.demand)}, ask.latest_start};
  }
  inquiry->need.unlimited = ask.unlimited;
  const auto make_offer = [&] {
    return estate_.allocator().offer(inquiry->need, ask.enough, inquiry->from,
                                     inquiry->latest_start,
                                     std::clamp<std::int64_t>(ask.max_steps, 1, most_offer_steps));
  };
  Lift lift(book_);
  lift.both_claims(inquiry->reservation);
  for (const Rival& rival : rivals(*inquiry, inquiry->from, inquiry->latest_start).younger) {
    lift.next_claim(rival.reservation);
  }
  wire::Offer offer = make_offer();
  if (!gives_enough_throughout(offer, ask.enough)) {
    offer.shaped_by = shaping(rivals(*inquiry, inquiry->from, offer.through).ahead,
                              [&] { return make_offer().steps == offer.steps; });
  }
  offer.question = ask.question;
  const bool is_complete = offer.through == inquiry->latest_start;
  offer.through += inquiry->lag;
  for (wire::OfferStep& step : offer.steps) {
    step.start += inquiry->lag;
  }
  if (ask.from < inquiry->from + inquiry->lag) {
    offer.steps.insert(offer.steps.begin(), nothing_from(ask.from, ask.demand));
  }
  if (is_complete && offer.through < ask.latest_start) {
    offer.steps.push_back(nothing_from(offer.through + Duration{1}, ask.demand));
    offer.through = ask.latest_start;
  }
  return offer;
}

std::optional<Error> Questions::obstacle(const wire::Demand& demand) const {
  const auto unavailable = [&](std::string_view why) {
    return Error{Reason::site_unavailable,
                 fmt::format("Site {} {}.", quote(estate_.config().name), why)};
  };
  if (book_.is_released(demand.reservation)) {
    return unavailable("has taken its nodes back");
  }
  if (book_.prepared(demand.reservation) != nullptr) {
    return unavailable("has an undecided change to this reservation");
  }
  if (holds_.all().size() + scribe_.records().prepared.size() >= most_undecided) {
    return unavailable(fmt::format("has {} requests undecided, and takes no more", most_undecided));
  }
  return obstacle_to(demand, estate_);
}

Need Questions::need_of(const wire::Demand& demand) const {
  Need need{.terms = demand.terms,
            .selectors = demand.selectors,
            .duration = demand.duration,
            .now = turn_.instant()};
  if (const std::optional<PartRecord> part = book_.part(demand.reservation)) {
    need.own = book_.claim_of(*part);
    if (part->spec.selectors != demand.selectors) {
      need.own = claim_under(demand.selectors, *need.own, estate_.inventory());
    }
    need.must_keep = demand.began.has_value();
  }
  return need;
}

std::optional<Questions::Inquiry> Questions::admit(const QuestionId& question,
                                                   const wire::Demand& demand, Instant from,
                                                   Instant latest_start) const {
  if (obstacle(demand) || !is_sane(from) || !is_sane(latest_start)) {
    return std::nullopt;
  }
  Inquiry inquiry{.transaction = question.transaction,
                  .reservation = demand.reservation,
                  .need = need_of(demand),
                  .from = std::max(from, estate_.earliest_start()),
                  .latest_start = latest_start};
  if (demand.began) {
    // What is left of an active reservation starts at present, by one clock or the other.
    inquiry.latest_start = std::min(
        latest_start, turn_.instant() + 2 * std::chrono::ceil<Duration>(limits::clock_skew));
    ClaimPtr& own = inquiry.need.own;
    if (own && own->interval.end < inquiry.from) {
      // The reservation had left this site, and comes back.
      own = nullptr;
      inquiry.need.must_keep = false;
    }
    if (*demand.began > inquiry.from || (own && own->interval.start != *demand.began)) {
      return std::nullopt;
    }
    inquiry.lag = std::max(inquiry.from - std::max(turn_.instant(), *demand.began), Duration{});
    inquiry.from -= inquiry.lag;
    inquiry.latest_start -= inquiry.lag;
    inquiry.need.duration += inquiry.lag;
  }
  return inquiry.from <= inquiry.latest_start ? std::optional(std::move(inquiry)) : std::nullopt;
}

Questions::Field Questions::rivals(const Inquiry& inquiry, Instant from,
                                   Instant latest_start) const {
  const Duration gap = estate_.longest_gap();
  const Interval span{from - gap, latest_start + inquiry.need.duration + gap};
  std::optional<NodeSet> reach;
  const auto matters = [&](const ReservationId& id, const Claim& claim) {
    if (id == inquiry.reservation || !claim.interval.overlaps(span) ||
        (claim.preemptible && !inquiry.need.terms.preemptible)) {
      return false;
    }
    if (!reach) {
      reach = reach_of(inquiry.need, estate_);
    }
    return std::ranges::any_of(
        claim.holdings, [&](const Holding& holding) { return holding.nodes.intersects(*reach); });
  };
  Field field;
  for (const auto& [transaction, held] : holds_.all()) {
    if (matters(held.reservation, *held.claim)) {
      (transaction < inquiry.transaction ? field.ahead : field.younger)
          .push_back({held.question, held.reservation});
    }
  }
  const SiteSnapshot& records = scribe_.records();
  for (const auto& [id, prepared] : records.prepared) {
    if (prepared.term == records.progress.term && matters(id, *book_.next_claim_of(id))) {
      field.ahead.push_back({prepared.hold, id});
    }
  }
  return field;
}

std::vector<QuestionId> Questions::shaping(const Rivals& ahead,
                                           const std::function<bool()>& is_the_same) {
  if (!ahead.empty() && ahead.size() <= rivals_worth_a_second_look) {
    Lift lift(book_);
    for (const Rival& rival : ahead) {
      lift.next_claim(rival.reservation);
    }
    if (is_the_same()) {
      return {};
    }
  }
  std::vector<QuestionId> holds;
  holds.reserve(ahead.size());
  for (const Rival& rival : ahead) {
    holds.push_back(rival.hold);
  }
  return holds;
}

void Questions::find_start(const Inquiry& inquiry, const std::vector<Count>& counts,
                           wire::Hold& answer) {
  const auto earliest = [&] {
    return estate_.allocator().earliest(inquiry.need, counts, inquiry.from, inquiry.latest_start);
  };
  const auto rivals_for_a_better_start = [&] {
    const Instant last = answer.start ? *answer.start - Duration{1} : inquiry.latest_start;
    return last < inquiry.from ? Field{} : rivals(inquiry, inquiry.from, last);
  };
  answer.start = earliest();
  Field field = rivals_for_a_better_start();
  Lift lift(book_);
  if (!field.younger.empty()) {
    for (const Rival& rival : field.younger) {
      lift.next_claim(rival.reservation);
    }
    answer.start = earliest();
    field = rivals_for_a_better_start();
  }
  answer.shaped_by = shaping(field.ahead, [&] { return earliest() == answer.start; });
}

Outfit Questions::place(const Inquiry& inquiry, const wire::AskHold& ask, Instant start,
                        Rivals& wounded) {
  const auto attempt = [&] {
    return outfitter_.place(inquiry.reservation, inquiry.need, ask.counts, start,
                            ask.demand.explain && ask.demand.dry_run);
  };
  if (Outfit outfit = attempt(); outfit.claim) {
    return outfit;
  }
  // Each younger hold, oldest first, is spared if there is still room with it back in place.
  const Rivals younger = rivals(inquiry, start, start).younger;
  for (std::size_t tried = 0; tried < younger.size(); ++tried) {
    Lift lift(book_);
    for (const Rival& rival : wounded) {
      lift.next_claim(rival.reservation);
    }
    for (std::size_t later = tried + 1; later < younger.size(); ++later) {
      lift.next_claim(younger[later].reservation);
    }
    if (!estate_.allocator().place(inquiry.need, ask.counts, start)) {
      wounded.push_back(younger[tried]);
    }
  }
  Lift lift(book_);
  for (const Rival& rival : wounded) {
    lift.next_claim(rival.reservation);
  }
  return attempt();
}

}  // namespace tutti::sites
