#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/partition.hpp"

namespace quinkit {

/// One row as a parser finds it: its features in any order, and maybe repeated.
struct ParsedRow {
  std::vector<std::uint64_t> features;
  /// One for each feature, or none if all are 1.
  std::vector<double> values;
};

/// Sorts features, and drops the repeats.
void make_set(std::vector<std::uint64_t>& features);

/// Consecutive sparse rows, each with ascending, distinct features and no zeros.
struct RowBatch {
  /// Adds up the values of a repeated feature, and empties `row`.
  void add(ParsedRow& row, bool keeps_values);
  /// Moves the features to `narrow_features` if they all fit, and gives back spare memory.
  void finish();

  Index entries() const { return std::ssize(features) + std::ssize(narrow_features); }

  std::vector<Index> sizes;
  std::vector<std::uint64_t> features;
  std::vector<std::uint32_t> narrow_features;
  std::vector<double> values;
  /// A name for each row, or none.
  std::vector<std::string> keys;
};

}  // namespace quinkit
