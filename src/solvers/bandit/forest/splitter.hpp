#pragma once

// Finds a node's split among a few features drawn at random. A large node gets each feature's best threshold. A small
// one gets a random one, which is far quicker, and smooths the forest where the rows say little.

#include <span>

#include "solvers/bandit/forest/training.hpp"

namespace quinkit::bandit {

/// A tree's random numbers, in the order in which it needs them.
class Dice {
 public:
  explicit Dice(Draws draws) : draws_(draws) {}
  Word word() { return draws_.word(used_++); }
  Word below(Index count) { return scaled_to(word(), static_cast<Word>(count)); }

 private:
  Draws draws_;
  Word used_ = 0;
};

struct Split {
  /// By how much it lowers the sum of squares; below 0 if there is none.
  float gain = -1;
  std::int32_t feature = 0;
  unsigned bin = 0;
  bool missing_goes_left = false;
};

class Splitter {
 public:
  /// Both sides of a split get at least `least_rows`.
  Splitter(const Training& training, Index least_rows, Dice& dice);
  Split find(std::span<const std::int32_t> rows);

 private:
  struct Column {
    unsigned lowest = missing_bin;
    unsigned highest = 0;
    bool has_missing = false;
  };

  bool is_pure(std::span<const std::int32_t> rows) const;
  void take_rows(std::span<const std::int32_t> rows);
  Column read_column(std::int32_t feature);
  void try_random(std::int32_t feature, Column column);
  void try_all(std::int32_t feature, Column column);
  void consider(const Lanes* left, Index left_rows, Split split, bool has_missing);

  const Training& training_;
  const int width_;
  const Index least_rows_;
  Dice& dice_;
  std::vector<std::int32_t> features_;
  // Of the node, or of a sample of its rows.
  Index count_ = 0;
  std::vector<const std::uint8_t*> row_bins_;
  std::vector<const Lanes*> row_targets_;
  std::vector<std::uint8_t> bins_;
  std::vector<Lanes> targets_;
  std::vector<Lanes> total_;
  std::vector<Lanes> left_;
  std::vector<Lanes> histogram_;
  Split best_;
};

}  // namespace quinkit::bandit
