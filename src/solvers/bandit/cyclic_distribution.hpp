#pragma once

#include <optional>

#include "core/array.hpp"
#include "core/communicator.hpp"
#include "solvers/bandit/options.hpp"

namespace quinkit::bandit {

/// The order in which rows are played. Short runs of it go to the ranks in turn, so that each has a part of every
/// round.
class CyclicDistribution {
 public:
  /// `firsts` has each rank's first row of the input, and last their number. A fold is a range of turns, and has the
  /// rows that `folds` names if that is given. Collective.
  CyclicDistribution(const Communicator& comm, std::vector<Index> firsts, const Options& options,
                     const std::optional<Array>& folds);

  /// Each fold's first turn, and last the number of turns.
  const std::vector<Index>& fold_starts() const { return fold_starts_; }

  /// Those of this rank's distributed rows whose turns lie in a range.
  Range mine_in(Range turns) const { return {held_before(turns.begin), held_before(turns.end)}; }
  Index turn_of(Index held) const { return (held / run * comm_.size() + comm_.rank()) * run + held % run; }
  /// The number in the input of each distributed row; none if no row moves.
  const std::optional<Array>& numbers() const { return numbers_; }

  /// From the input's shares. Collective.
  Array distribute(const Array& shares) const;
  /// The way back. Collective.
  Array collect(const Array& cyclic) const;

 private:
  static constexpr Index run = 16;

  void order_by_folds(const Array& folds, std::uint64_t salt);
  Index held_before(Index turn) const;
  Range my_share() const { return {firsts_[comm_.rank()], firsts_[comm_.rank() + 1]}; }

  template <class PlaceOf>
  void move_rows(const Array& from, const Array& into, const PlaceOf& place_of) const;

  const Communicator& comm_;
  std::vector<Index> firsts_;
  Index rows_;
  /// Of the shuffle, if there is one.
  std::optional<std::uint64_t> salt_;
  std::optional<Array> numbers_;
  std::vector<Index> fold_starts_;
  /// Of this rank's rows of the input, if their folds were given.
  std::vector<Index> given_turns_;
};

}  // namespace quinkit::bandit
