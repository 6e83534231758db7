#include "tests/benchmarks/calendar/slot_scan.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <utility>

namespace tutti::benchmarks {
namespace {

constexpr sites::NodeId word_bits = 64;

/// The words that have any of the nodes, each with its bits.
std::map<std::size_t, std::uint64_t> words_of(const sites::NodeSet& nodes) {
  std::map<std::size_t, std::uint64_t> words;
  for (const sites::NodeId node : nodes.ids()) {
    words[node / word_bits] |= std::uint64_t{1} << (node % word_bits);
  }
  return words;
}

// Without the processor's own instruction, the peer would spend half its time here.
#ifdef __x86_64__
[[gnu::target("popcnt")]]
#endif
Count bits_in(const std::vector<std::uint64_t>& bitmap, Count enough) {
  Count count = 0;
  for (auto word = bitmap.begin(); word != bitmap.end() && count < enough; ++word) {
    count += std::popcount(*word);
  }
  return count;
}

sites::NodeSet lowest_bits(const std::vector<std::uint64_t>& bitmap, Count count) {
  sites::NodeSet nodes;
  for (sites::NodeId word = 0; count > 0; ++word) {
    for (std::uint64_t bits = bitmap[word]; bits != 0 && count > 0; bits &= bits - 1, --count) {
      const sites::NodeId node =
          word * word_bits + static_cast<sites::NodeId>(std::countr_zero(bits));
      nodes.append({node, node + 1});
    }
  }
  return nodes;
}

}  // namespace

SlotScan::SlotScan(sites::NodeId nodes) {
  Slot all{Bitmap((nodes + word_bits - 1) / word_bits), nodes};
  for (const auto& [word, bits] : words_of(sites::NodeSet::range(0, nodes))) {
    all.free[word] = bits;
  }
  slots_.emplace(Instant{}, std::move(all));
}

std::optional<SlotScan::Booking> SlotScan::book(Count count, Duration duration, Instant from,
                                                Count most_bitmaps) {
  Bitmap common;
  for (auto first = std::prev(slots_.upper_bound(from)); most_bitmaps > 0; ++first) {
    const Instant start = std::max(from, first->first);
    const auto last = slots_.lower_bound(start + duration);
    // No start up to a slot with too few free nodes can work, which spares most intersections.
    const auto full =
        std::find_if(first, last, [&](const auto& slot) { return slot.second.count < count; });
    if (full != last) {
      first = full;
      continue;
    }
    common = first->second.free;
    bool enough = true;
    for (auto slot = std::next(first); enough && slot != last; ++slot) {
      std::ranges::transform(common, slot->second.free, common.begin(), std::bit_and{});
      enough = bits_in(common, count) >= count;
      --most_bitmaps;
    }
    if (enough) {
      Booking booking{lowest_bits(common, count), {start, start + duration}};
      take(booking);
      return booking;
    }
  }
  return std::nullopt;
}

SlotScan::Slots::iterator SlotScan::cut_at(Instant instant) {
  return slots_.try_emplace(instant, std::prev(slots_.upper_bound(instant))->second).first;
}

void SlotScan::mark(const Booking& booking, bool free) {
  const auto by_word = words_of(booking.nodes);
  const std::vector words(by_word.begin(), by_word.end());
  const Count change = free ? booking.nodes.size() : -booking.nodes.size();
  const auto last = cut_at(booking.interval.end);
  for (auto slot = cut_at(booking.interval.start); slot != last; ++slot) {
    for (const auto& [word, bits] : words) {
      slot->second.free[word] ^= bits;
    }
    slot->second.count += change;
  }
}

}  // namespace tutti::benchmarks
