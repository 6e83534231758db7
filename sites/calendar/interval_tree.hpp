#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>

#include "protocol/invariant.hpp"
#include "protocol/time.hpp"

namespace tutti::sites {

/// Before and after every instant that a question can reach.
inline constexpr Instant dawn{-4 * forever.time_since_epoch()};
inline constexpr Instant dusk{4 * forever.time_since_epoch()};

/// The instants that lie in both. Empty if there are none.
inline Interval overlap(Interval one, Interval other) {
  return {std::max(one.start, other.start), std::min(one.end, other.end)};
}

/// Which intervals to visit. Every bound is inclusive.
struct IntervalFilter {
  Instant min_start = dawn;
  Instant max_start = dusk;
  Instant min_end = dawn;
  Duration min_length{};

  static IntervalFilter overlapping(Interval interval) {
    return {.max_start = interval.end - Duration{1}, .min_end = interval.start + Duration{1}};
  }
  static IntervalFilter covering(Interval interval) {
    return {.max_start = interval.start, .min_end = interval.end};
  }
};

/// Values by interval, in order of start. A treap in which each subtree knows its latest end and
/// its longest interval, so that a search passes over the subtrees that cannot match.
template <class Value>
class IntervalTree {
 public:
  /// Stays at its address until it is erased.
  class Item {
   public:
    Item(Interval interval, std::uint64_t serial, Value value)
        : interval_(interval), serial_(serial), value_(std::move(value)) {}

    const Interval& interval() const { return interval_; }
    Value& value() { return value_; }
    const Value& value() const { return value_; }

   private:
    friend IntervalTree;

    auto key() const { return std::tie(interval_.start, interval_.end, serial_); }

    /// Looks random, yet is the same in every run.
    std::uint64_t priority() const {
      const std::uint64_t mixed = serial_ * 0x9e3779b97f4a7c15U;
      return (mixed ^ (mixed >> 32U)) * 0xd6e8feb86659fd93U;
    }

    void include(const Item& other) {
      latest_end_ = std::max(latest_end_, other.latest_end_);
      longest_ = std::max(longest_, other.longest_);
    }

    /// Returns whether anything changed.
    bool summarize() {
      const std::pair before{latest_end_, longest_};
      latest_end_ = interval_.end;
      longest_ = interval_.length();
      for (const Item* child : {left_.get(), right_.get()}) {
        if (child != nullptr) {
          include(*child);
        }
      }
      return before != std::pair{latest_end_, longest_};
    }

    Interval interval_;
    Instant latest_end_ = interval_.end;
    Duration longest_ = interval_.length();
    std::unique_ptr<Item> left_;
    std::unique_ptr<Item> right_;
    std::uint64_t serial_;
    Value value_;
  };

  /// The matching items in order. Inserting or erasing spoils it.
  template <class Visited>
  class Cursor {
   public:
    Cursor(Visited* root, IntervalFilter filter) : filter_(filter) {
      descend(root);
      ++*this;
    }

    Visited& operator*() const { return *item_; }
    Visited* operator->() const { return item_; }
    bool done() const { return item_ == nullptr; }

    Cursor& operator++() {
      while (!path_.empty()) {
        item_ = path_.back();
        path_.pop_back();
        descend(item_->right_.get());
        if (item_->interval_.end >= filter_.min_end &&
            item_->interval_.length() >= filter_.min_length) {
          return *this;
        }
      }
      item_ = nullptr;
      return *this;
    }

    Cursor begin() const { return *this; }
    std::default_sentinel_t end() const { return {}; }
    bool operator==(std::default_sentinel_t /*end*/) const { return done(); }

   private:
    void descend(Visited* item) {
      while (item != nullptr && item->latest_end_ >= filter_.min_end &&
             item->longest_ >= filter_.min_length) {
        if (item->interval_.start < filter_.min_start) {
          item = item->right_.get();
          continue;
        }
        if (item->interval_.start <= filter_.max_start) {
          path_.push_back(item);
        }
        item = item->left_.get();
      }
    }

    IntervalFilter filter_;
    boost::container::small_vector<Visited*, 32> path_;
    Visited* item_ = nullptr;
  };

  Cursor<Item> select(IntervalFilter filter) { return {root_.get(), filter}; }
  Cursor<const Item> select(IntervalFilter filter) const { return {root_.get(), filter}; }

  /// Any item with exactly this interval, or null.
  Item* find(Interval interval) {
    Item* item = root_.get();
    while (item != nullptr && item->interval_ != interval) {
      const bool left = std::tie(interval.start, interval.end) <
                        std::tie(item->interval_.start, item->interval_.end);
      item = (left ? item->left_ : item->right_).get();
    }
    return item;
  }

  Item& insert(Interval interval, Value value) {
    auto item = std::make_unique<Item>(interval, ++inserted_, std::move(value));
    Link* link = &root_;
    while (*link && (*link)->priority() > item->priority()) {
      (*link)->include(*item);
      link = item->key() < (*link)->key() ? &(*link)->left_ : &(*link)->right_;
    }
    split(std::move(*link), *item, item->left_, item->right_);
    item->summarize();
    *link = std::move(item);
    return **link;
  }

  void erase(const Item& item) { erase(root_, item); }

 private:
  using Link = std::unique_ptr<Item>;

  static void split(Link tree, const Item& at, Link& before, Link& after) {
    if (!tree) {
      return;
    }
    Item& top = *tree;
    if (top.key() < at.key()) {
      split(std::exchange(top.right_, nullptr), at, top.right_, after);
      before = std::move(tree);
    } else {
      split(std::exchange(top.left_, nullptr), at, before, top.left_);
      after = std::move(tree);
    }
    top.summarize();
  }

  static Link join(Link before, Link after) {
    if (!before || !after) {
      return before ? std::move(before) : std::move(after);
    }
    if (before->priority() > after->priority()) {
      before->include(*after);
      before->right_ = join(std::move(before->right_), std::move(after));
      return before;
    }
    after->include(*before);
    after->left_ = join(std::move(before), std::move(after->left_));
    return after;
  }

  /// Returns whether the subtree's summary may have changed.
  static bool erase(Link& tree, const Item& item) {
    invariant(tree != nullptr, "only an item of the tree is erased");
    if (tree.get() == &item) {
      tree = join(std::move(tree->left_), std::move(tree->right_));
      return true;
    }
    return erase(item.key() < tree->key() ? tree->left_ : tree->right_, item) && tree->summarize();
  }

  Link root_;
  std::uint64_t inserted_ = 0;
};

}  // namespace tutti::sites
