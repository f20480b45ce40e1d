#include "core/row_batch.hpp"
#include "core/error.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

namespace quinkit {
namespace {

constexpr std::size_t few_features = 64;

bool is_tidy(const ParsedRow& row) {
  Index faults = std::count(row.values.begin(), row.values.end(), 0.0);
  for (std::size_t at = 1; at < row.features.size(); ++at) faults += row.features[at - 1] >= row.features[at] ? 1 : 0;
  return faults == 0;
}

/// Each value's place is the count of those below it. That is quadratic, but has no branches and runs in vectors.
void sort_few(std::span<std::uint64_t> values) {
  std::array<std::uint64_t, few_features> given;
  std::array<std::uint8_t, few_features> taken{};
  std::ranges::copy(values, given.begin());
  for (const std::uint64_t value : std::span(given).first(values.size())) {
    std::size_t below = 0;
    for (std::size_t at = 0; at < values.size(); ++at) below += given[at] < value ? 1 : 0;
    values[below + taken[below]++] = value;
  }
}

/// Hashes are spread evenly, so their leading bits put most of them in their places. Returns false, with nothing done,
/// for values that are not.
bool sort_by_leading_bits(std::span<std::uint64_t> values) {
  constexpr std::size_t most_values = 1 << 16;
  constexpr std::uint32_t most_alike = 256;
  if (values.size() > most_values) return false;
  const auto bits = static_cast<int>(std::bit_width(values.size()));
  thread_local std::vector<std::uint32_t> memory_for_places;
  thread_local std::vector<std::uint64_t> memory_for_values;
  memory_for_places.assign(std::size_t{1} << bits, 0);
  memory_for_values.resize(std::max(memory_for_values.size(), values.size()));
  const std::span<std::uint32_t> places = memory_for_places;
  std::uint64_t* const placed = memory_for_values.data();
  for (const std::uint64_t value : values) ++places[value >> (64 - bits)];
  std::uint32_t fullest = 0;
  for (const std::uint32_t count : places) fullest = std::max(fullest, count);
  if (fullest > most_alike) return false;
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
  for (const std::uint64_t value : values) placed[places[value >> (64 - bits)]++] = value;

  // An insertion sort that holds the two highest values aside, so that only a move past both takes a branch.
  std::uint64_t high = std::max(placed[0], placed[1]);
  std::uint64_t low = std::min(placed[0], placed[1]);
  for (std::size_t at = 2; at < values.size(); ++at) {
    const std::uint64_t middle = std::min(placed[at], high);
    const std::uint64_t lowest = std::min(middle, low);
    high = std::max(placed[at], high);
    low = std::max(middle, low);
    std::size_t place = at - 2;
    for (; place > 0 && values[place - 1] > lowest; --place) values[place] = values[place - 1];
    values[place] = lowest;
  }
  values[values.size() - 2] = low;
  values.back() = high;
  return true;
}

void sort_values(std::span<std::uint64_t> values) {
  // Highway's sort asks the system for a random seed in every call, which costs more than sorting a short row.
  if (values.size() <= few_features) return sort_few(values);
  if ((values[0] | values[1]) >> 56 != 0 && sort_by_leading_bits(values)) return;
  thread_local const hwy::Sorter sort;
  sort(values.data(), values.size(), hwy::SortAscending());
}

void sort_features(ParsedRow& row) {
  if (row.values.empty()) return sort_values(row.features);
  std::vector<std::pair<std::uint64_t, double>> entries(row.features.size());
  for (std::size_t at = 0; at < entries.size(); ++at) entries[at] = {row.features[at], row.values[at]};
  std::sort(entries.begin(), entries.end());  // by value too, so that a sum does not depend on the file's order
  for (std::size_t at = 0; at < entries.size(); ++at) std::tie(row.features[at], row.values[at]) = entries[at];
}

void tidy(ParsedRow& row) {
  sort_features(row);
  row.values.resize(row.features.size(), 1);
  std::size_t kept = 0;
  for (std::size_t at = 0; at < row.features.size();) {
    const std::uint64_t feature = row.features[at];
    double sum = 0;
    for (; at < row.features.size() && row.features[at] == feature; ++at) sum += row.values[at];
    if (std::isinf(sum)) throw RowFault{"the values of a repeated index add up to infinity; mend them"};
    row.features[kept] = feature;
    row.values[kept] = sum;
    kept += sum != 0 ? 1 : 0;
  }
  row.features.resize(kept);
  row.values.resize(kept);
}

}  // namespace

void make_set(std::vector<std::uint64_t>& features) {
  sort_values(features);
  features.erase(std::unique(features.begin(), features.end()), features.end());
}

void RowBatch::add(ParsedRow& row, bool keeps_values) {
  if (!is_tidy(row)) row.values.empty() && !keeps_values ? make_set(row.features) : tidy(row);
  sizes.push_back(std::ssize(row.features));
  features.insert(features.end(), row.features.begin(), row.features.end());
  if (keeps_values) {
    values.insert(values.end(), row.values.begin(), row.values.end());
    values.resize(features.size(), 1);
  }
  row.features.clear();
  row.values.clear();
}

void RowBatch::finish() {
  std::uint64_t bits = 0;
  for (const std::uint64_t feature : features) bits |= feature;
  if (bits >> 32 == 0) {
    narrow_features.assign(features.begin(), features.end());
    features.clear();
  }
  features.shrink_to_fit();
  values.shrink_to_fit();
}

}  // namespace quinkit
