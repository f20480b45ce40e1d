#include "solvers/bandit/forest/splitter.hpp"

#include <array>
#include <cstring>
#include <numeric>

namespace quinkit::bandit {
namespace {

using Reals = float __attribute__((vector_size(sizeof(Lanes))));

/// A split that is chosen from so many rows is as good as one from more.
constexpr Index most_looked_at = 4096;
constexpr Index least_for_best_threshold = 1024;
constexpr Index byte_lanes = 32;

float sum_of(const Reals& values) {
  return ((values[0] + values[4]) + (values[2] + values[6])) + ((values[1] + values[5]) + (values[3] + values[7]));
}

void add(Lanes* __restrict sums, const Lanes* __restrict values, int width) {
  for (int at = 0; at < width; ++at) sums[at] += values[at];
}

}  // namespace

Splitter::Splitter(const Training& training, Index least_rows, Dice& dice)
    : training_(training),
      width_(training.width()),
      least_rows_(least_rows),
      dice_(dice),
      features_(training.features),
      row_bins_(std::min(training.rows, most_looked_at)),
      row_targets_(row_bins_.size()),
      bins_(row_bins_.size() + byte_lanes),
      targets_(row_bins_.size() * width_),
      total_(width_),
      left_(2 * Index{width_}),
      histogram_((missing_bin + Index{1}) * width_) {
  std::iota(features_.begin(), features_.end(), 0);
}

bool Splitter::is_pure(std::span<const std::int32_t> rows) const {
  const auto target_of = [&](Index row) { return &training_.targets[row * width_]; };
  return std::ranges::all_of(rows.subspan(1), [&](std::int32_t row) {
    return std::memcmp(target_of(row), target_of(rows[0]), width_ * sizeof(Lanes)) == 0;
  });
}

/// The targets go block by block, each for all rows.
void Splitter::take_rows(std::span<const std::int32_t> rows) {
  const Index size = std::ssize(rows);
  count_ = std::min(size, most_looked_at);
  for (Index at = 0; at < count_; ++at) {
    const Index row = rows[count_ == size ? at : (at * size + dice_.below(size)) / count_];
    row_bins_[at] = &training_.bins[row * training_.features];
    row_targets_[at] = &training_.targets[row * width_];
    __builtin_prefetch(row_bins_[at]);
    __builtin_prefetch(row_targets_[at]);
  }
  for (int block = 0; block < width_; ++block) {
    Lanes* const targets = &targets_[block * count_];
    Lanes sum{};
    for (Index at = 0, count = count_; at < count; ++at) sum += targets[at] = row_targets_[at][block];
    total_[block] = sum;
  }
}

Splitter::Column Splitter::read_column(std::int32_t feature) {
  const std::uint8_t* const* const rows = row_bins_.data();
  std::uint8_t* const bins = bins_.data();
  const Index count = count_;
  std::uint8_t lowest = missing_bin;
  std::uint8_t highest = 0;
  std::uint8_t above = 0;
  const auto include = [&](std::uint8_t bin) {
    lowest = std::min(lowest, bin);
    highest = std::max(highest, bin);
    above = std::max(above, static_cast<std::uint8_t>(bin + 1));
  };
  if (count < byte_lanes / 2) {  // a vector would have to wait for its bytes
    for (Index at = 0; at < count; ++at) include(bins[at] = rows[at][feature]);
  } else {
    for (Index at = 0; at < count; ++at) bins[at] = rows[at][feature];
    // Whole vectors are read, so the last is filled up.
    std::memset(bins + count, bins[0], byte_lanes);
    for (Index at = 0; at < round_up(count, byte_lanes); ++at) include(bins[at]);
  }
  return {lowest, above > 0 ? above - 1U : lowest, highest == missing_bin && lowest != missing_bin};
}

void Splitter::consider(const Lanes* left, Index left_rows, Split split, bool has_missing) {
  const Index right_rows = count_ - left_rows;
  if (std::min(left_rows, right_rows) < least_rows_) return;
  const int blocks = training_.blocks;
  Reals squares{};
  if (training_.is_partial) {
    for (int block = 0; block < blocks; ++block) {
      const Reals known = __builtin_convertvector(total_[blocks + block], Reals) + 1e-9F;
      const Reals on_left = __builtin_convertvector(left[blocks + block], Reals);
      const Reals excess = __builtin_convertvector(left[block], Reals) -
                           __builtin_convertvector(total_[block], Reals) * (on_left / known);
      squares += excess * excess * known / (on_left * (known - on_left) + 1e-3F);
    }
    split.gain = sum_of(squares);
  } else {
    const float share = static_cast<float>(left_rows) / static_cast<float>(count_);
    for (int block = 0; block < blocks; ++block) {
      const Reals excess =
          __builtin_convertvector(left[block], Reals) - __builtin_convertvector(total_[block], Reals) * share;
      squares += excess * excess;
    }
    split.gain = sum_of(squares) / (share * static_cast<float>(right_rows));
  }
  if (!has_missing) split.missing_goes_left = left_rows > right_rows;
  if (split.gain > best_.gain) best_ = split;
}

void Splitter::try_random(std::int32_t feature, Column column) {
  // At the highest bin, the missing values are alone on their side.
  const unsigned bin = column.lowest + dice_.below(column.highest - column.lowest + (column.has_missing ? 1 : 0));
  const bool missing_goes_left = column.has_missing && bin < column.highest && dice_.below(2) == 0;
  const Node node = split_node(0, 0, bin, missing_goes_left);
  std::int32_t left_rows = 0;
  for (int block = 0; block < width_; ++block) {
    const Lanes* const targets = &targets_[block * count_];
    Lanes sum{};
    left_rows = 0;
    for (Index at = 0; at < count_; ++at) {
      const std::int32_t mask = goes_right(node, bins_[at]) - 1;
      sum += targets[at] & mask;
      left_rows -= mask;
    }
    left_[block] = sum;
  }
  consider(left_.data(), left_rows, {0, feature, bin, missing_goes_left}, column.has_missing);
}

void Splitter::try_all(std::int32_t feature, Column column) {
  std::array<std::int32_t, missing_bin + 1> counts{};
  for (Index at = 0; at < count_; ++at) ++counts[bins_[at]];
  for (int block = 0; block < width_; ++block) {
    const Lanes* const targets = &targets_[block * count_];
    Lanes* const sums = &histogram_[block];
    for (Index at = 0; at < count_; ++at) sums[Index{bins_[at]} * width_] += targets[at];
  }
  // The second half of `left_` has the missing values too.
  Lanes* const missing = &histogram_[Index{missing_bin} * width_];
  std::fill_n(left_.begin(), width_, Lanes{});
  std::copy_n(missing, width_, left_.begin() + width_);
  std::fill_n(missing, width_, Lanes{});
  Index left_rows = 0;
  for (unsigned bin = column.lowest, next = bin; bin <= column.highest; bin = next) {
    for (++next; next <= column.highest && counts[next] == 0;) ++next;
    Lanes* const sums = &histogram_[Index{bin} * width_];
    left_rows += counts[bin];
    add(left_.data(), sums, width_);
    const unsigned between = (bin + next - 1) / 2;
    consider(left_.data(), left_rows, {0, feature, between, false}, column.has_missing);
    if (column.has_missing) {
      add(&left_[width_], sums, width_);
      consider(&left_[width_], left_rows + counts[missing_bin], {0, feature, between, true}, true);
    }
    std::fill_n(sums, width_, Lanes{});
  }
}

Split Splitter::find(std::span<const std::int32_t> rows) {
  best_ = {};
  if (std::ssize(rows) < 2 * least_rows_ || is_pure(rows)) return best_;
  take_rows(rows);
  const Index features = std::ssize(features_);
  // Every split of two rows gains the same.
  const Index wanted = count_ == 2 ? 1 : static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(features))));
  for (Index drawn = 0, tried = 0; drawn < features && (tried < wanted || best_.gain < 0); ++drawn) {
    std::swap(features_[drawn], features_[drawn + dice_.below(features - drawn)]);
    const Column column = read_column(features_[drawn]);
    if (column.lowest == column.highest && !column.has_missing) continue;
    count_ >= least_for_best_threshold ? try_all(features_[drawn], column) : try_random(features_[drawn], column);
    ++tried;
  }
  best_.gain *= static_cast<float>(rows.size()) / static_cast<float>(count_);
  return best_;
}

}  // namespace quinkit::bandit
