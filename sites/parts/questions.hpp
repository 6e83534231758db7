#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sites/handles/outfitter.hpp"
#include "sites/parts/holds.hpp"

namespace tutti::sites {

/// Answers a search's questions, and settles contention by age (wound-wait).
///
/// A transaction sees through the holds of younger ones, and takes them away if it needs their
/// nodes. It yields to older holds and to prepared parts, and its answer names those that may have
/// made it worse, so that the broker can search again if one of them is given up.
class Questions {
 public:
  Questions(const Turn& turn, const Scribe& scribe, Estate& estate, Book& book, Holds& holds,
            const Outfitter& outfitter);

  wire::Capacity answer(const wire::AskCapacity& ask) const;
  /// Nothing for a question that is repeated or has been overtaken.
  std::optional<wire::Hold> answer(const wire::AskHold& ask);
  wire::Offer answer(const wire::AskOffer& ask);

 private:
  /// A question that has passed the site's checks, with its window cut to what the site allows.
  struct Inquiry {
    TransactionId transaction;
    ReservationId reservation;
    Need need;
    Instant from{};
    Instant latest_start{};
    /// An active reservation has its new nodes at once. So a site whose clock is behind the
    /// broker's searches from this much earlier, and answers in the broker's terms.
    Duration lag{};
  };

  /// Another transaction's hold or prepared part.
  struct Rival {
    QuestionId hold;
    ReservationId reservation;
  };
  using Rivals = std::vector<Rival>;

  /// Those that could matter to a start in the window. The younger are oldest first.
  struct Field {
    Rivals younger;
    Rivals ahead;
  };

  std::optional<Error> obstacle(const wire::Demand& demand) const;
  Need need_of(const wire::Demand& demand) const;
  std::optional<Inquiry> admit(const QuestionId& question, const wire::Demand& demand, Instant from,
                               Instant latest_start) const;
  Field rivals(const Inquiry& inquiry, Instant from, Instant latest_start) const;
  std::vector<QuestionId> shaping(const Rivals& ahead, const std::function<bool()>& is_the_same);

  void find_start(const Inquiry& inquiry, const std::vector<Count>& counts, wire::Hold& answer);
  /// Fills `wounded` with the younger holds that must go.
  Outfit place(const Inquiry& inquiry, const wire::AskHold& ask, Instant start, Rivals& wounded);

  const Turn& turn_;
  const Scribe& scribe_;
  Estate& estate_;
  Book& book_;
  Holds& holds_;
  const Outfitter& outfitter_;
};

}  // namespace tutti::sites
