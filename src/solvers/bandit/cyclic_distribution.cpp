#include "solvers/bandit/cyclic_distribution.hpp"

#include <cstring>
#include <numeric>

#include "core/draws.hpp"
#include "core/exchange.hpp"
#include "core/random.hpp"
#include "core/threads.hpp"

namespace quinkit::bandit {
namespace {

struct Place {
  Index rank;
  /// Among that rank's rows.
  Index row;
};

}  // namespace

CyclicDistribution::CyclicDistribution(const Communicator& comm, std::vector<Index> firsts, const Options& options,
                                       const std::optional<Array>& folds)
    : comm_(comm), firsts_(std::move(firsts)), rows_(firsts_.back()), fold_starts_(options.folds + 1, rows_) {
  if (options.shuffle) salt_ = RandomStream(options.seed, "shuffle").bits(0)[0];
  for (Index fold = 0; fold < options.folds; ++fold) fold_starts_[fold] = share(rows_, options.folds, fold).begin;
  if (folds) order_by_folds(*folds, salt_.value());
  if (comm.size() == 1 && !options.shuffle) return;
  const Array numbers = Array::distributed(element_of<Index>, {rows_}, my_share());
  std::iota(numbers.values<Index>().begin(), numbers.values<Index>().end(), numbers.rows().begin);
  numbers_ = distribute(numbers);
}

void CyclicDistribution::order_by_folds(const Array& folds, std::uint64_t salt) {
  const Index count = std::ssize(fold_starts_) - 1;
  std::vector<Index> mine(count);
  for (const std::int32_t fold : folds.values<std::int32_t>()) ++mine[fold];
  const std::vector<Index> all = comm_.gather_all(mine);
  std::vector<Index> before(count);
  for (Index fold = 0; fold < count; ++fold) {
    Index size = 0;
    for (int rank = 0; rank < comm_.size(); ++rank) {
      if (rank == comm_.rank()) before[fold] = size;
      size += all[rank * count + fold];
    }
    if (size == 0) refuse("the fold {} has no rows", fold);
    fold_starts_[fold + 1] = fold_starts_[fold] + size;
  }
  for (const std::int32_t fold : folds.values<std::int32_t>()) {
    const Index first = fold_starts_[fold];
    given_turns_.push_back(first + shuffled(before[fold]++, fold_starts_[fold + 1] - first, salt));
  }
}

Index CyclicDistribution::held_before(Index turn) const {
  const Index cycle = run * comm_.size();
  return turn / cycle * run + std::clamp<Index>(turn % cycle - run * comm_.rank(), 0, run);
}

template <class PlaceOf>
void CyclicDistribution::move_rows(const Array& from, const Array& into, const PlaceOf& place_of) const {
  const Index bytes = from.row_bytes();
  const Index record = bytes + Index{sizeof(Index)};
  const Index slab = divide_up(round_factor(comm_) << 21, record);
  std::vector<Place> places;
  std::vector<std::byte> records;
  for (Range some; comm_.any(some.end < from.rows().size());) {
    some = {some.end, std::min(some.end + slab, from.rows().size())};
    places.resize(some.size());
    for_each_block("quinkit::bandit::distribute", some.size(), 4096, [&](Range block, int) {
      for (Index at = block.begin; at < block.end; ++at) {
        const Place place = places[at] = place_of(some.begin + at);
        if (place.rank == comm_.rank())
          std::memcpy(into.bytes() + place.row * bytes, from.bytes() + (some.begin + at) * bytes, bytes);
      }
    });
    if (comm_.size() == 1) continue;
    std::vector<Index> leaving;
    for (Index at = 0; at < some.size(); ++at) {
      if (places[at].rank != comm_.rank()) leaving.push_back(at);
    }
    const Route route(comm_, std::ssize(leaving), [&](Index at) { return static_cast<int>(places[leaving[at]].rank); });
    records.resize(leaving.size() * record);
    for (Index at = 0; at < std::ssize(leaving); ++at) {
      std::byte* const first = &records[route.position(at) * record];
      std::memcpy(first, &places[leaving[at]].row, sizeof(Index));
      std::memcpy(first + sizeof(Index), from.bytes() + (some.begin + leaving[at]) * bytes, bytes);
    }
    const std::vector<std::byte> received = route.exchange().send(records, record);
    for (std::size_t at = 0; at < received.size(); at += record) {
      Index row = 0;
      std::memcpy(&row, &received[at], sizeof row);
      std::memcpy(into.bytes() + row * bytes, &received[at + sizeof row], bytes);
    }
  }
}

Array CyclicDistribution::distribute(const Array& shares) const {
  if (comm_.size() == 1 && !salt_) return shares;
  Array cyclic;
  comm_.together([&] { cyclic = Array::distributed(shares.element(), shares.shape(), mine_in({0, rows_})); });
  move_rows(shares, cyclic, [&](Index at) {
    const Index row = shares.rows().begin + at;
    const Index turn = !given_turns_.empty() ? given_turns_[at] : salt_ ? shuffled(row, rows_, *salt_) : row;
    return Place{turn / run % comm_.size(), turn / run / comm_.size() * run + turn % run};
  });
  return cyclic;
}

Array CyclicDistribution::collect(const Array& cyclic) const {
  if (!numbers_) return cyclic;
  Array shares;
  comm_.together([&] { shares = Array::distributed(cyclic.element(), cyclic.shape(), my_share()); });
  const Index* const numbers = numbers_->data<Index>();
  move_rows(cyclic, shares, [&](Index at) {
    const Index rank = std::ranges::upper_bound(firsts_, numbers[at]) - firsts_.begin() - 1;
    return Place{rank, numbers[at] - firsts_[rank]};
  });
  return shares;
}

}  // namespace quinkit::bandit
