#include "solvers/neighbors/pair_list.hpp"

#include <fmt/format.h>

#include "core/access.hpp"
#include "core/exchange.hpp"

namespace quinkit::neighbors {

PairList::PairList(Communicator comm, bool is_wanted, Index most, std::function<int(Row)> owner, Index repeats)
    : comm_(std::move(comm)), is_wanted_(is_wanted), most_(most), repeats_(repeats), owner_(std::move(owner)) {}

void PairList::give_up() {
  has_too_many_ = is_wanted_;
  pairs_ = std::vector<Pair>();
}

bool PairList::make_room(Index count) {
  const Index room = most_ * repeats_;
  if (is_open() && comm_.total(std::min(std::ssize(pairs_) + count, room + 1)) > room) give_up();
  return is_open();
}

void PairList::add(const std::vector<Pair>& pairs) {
  if (!make_room(std::ssize(pairs))) return;
  const std::vector<Pair> own = comm_.size() == 1 ? pairs : Route(comm_, std::ssize(pairs), [&](Index at) {
                                                              return owner_(pairs[at].rows.first);
                                                            }).send(pairs);
  pairs_.insert(pairs_.end(), own.begin(), own.end());
}

void PairList::remove_repeats() {
  if (std::exchange(repeats_, 1) == 1) return;
  std::ranges::sort(pairs_, {}, &Pair::rows);
  const auto are_same = [](const Pair& a, const Pair& b) { return a.rows == b.rows; };
  pairs_.erase(std::unique(pairs_.begin(), pairs_.end(), are_same), pairs_.end());
  make_room(0);
}

void PairList::save(Arrays& state) {
  std::ranges::sort(pairs_, {}, &Pair::rows);
  const Array rows = state["pairs"] = Array::in_rank_order(comm_, element_of<Index>, {std::ssize(pairs_), 2});
  const Array scores = state["scores"] = Array::in_rank_order(comm_, element_of<double>, {std::ssize(pairs_)});
  for (std::size_t at = 0; at < pairs_.size(); ++at) {
    rows.data<Index>()[2 * at] = pairs_[at].rows.first;
    rows.data<Index>()[2 * at + 1] = pairs_[at].rows.second;
    scores.data<double>()[at] = pairs_[at].score;
  }
  state["too_many_pairs"] = Array::scalar(Index{has_too_many_});
}

void PairList::restore(const SavedState& saved) {
  pairs_.clear();
  has_too_many_ = false;
  if (!is_wanted_) return;
  if (!saved.has("pairs") || (saved.has("too_many_pairs") && saved.read_all<Index>(comm_, "too_many_pairs").at(0) != 0))
    return give_up();
  const Array rows = saved.read_rows(comm_, "pairs");
  const Array scores = saved.read_rows(comm_, "scores");
  std::vector<Pair> pairs(rows.rows().size());
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    const Index* const ends = rows.data<Index>() + 2 * at;
    pairs[at] = {{static_cast<Row>(ends[0]), static_cast<Row>(ends[1])}, scores.data<double>()[at]};
  }
  add(pairs);
}

Pairs PairList::conclude() {
  if (has_too_many_) {
    comm_.warn(fmt::format(
        "the pairs are too many to list (max_pairs: {}), so 'pairs' and 'scores' are left out; the other results are "
        "complete. Raise 'max_pairs', or set 'pairs: false'",
        most_));
  }
  if (!is_open()) return {};
  Arrays listed;
  save(listed);
  return {values_of<Index>(listed["pairs"]), values_of<double>(listed["scores"]), listed["pairs"].total_rows()};
}

}  // namespace quinkit::neighbors
