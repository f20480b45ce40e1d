#include "solvers/bandit/forest/training.hpp"

#include <algorithm>
#include <numeric>

#include "core/threads.hpp"

namespace quinkit::bandit {
namespace {

/// Some rows' values, [rows, width]. One row is drawn from each stretch, since the rows may have a period.
std::vector<double> sample_of(Index rows, Index width, const std::function<void(Index, double*)>& read) {
  const Index count = std::min(rows, std::clamp<Index>((1 << 22) / width, 1024, 1 << 14));
  std::vector<double> values(count * width);
  for (Index at = 0; at < count; ++at) {
    const Range stretch = share(rows, count, at);
    read(stretch.begin + static_cast<Index>(mix_wide(at) % stretch.size()), &values[at * width]);
  }
  return values;
}

/// They are values of the rows, so only the order of a feature's values matters.
std::vector<double> find_edges(const Examples& examples) {
  const Index features = examples.features;
  const std::vector<double> sample = sample_of(examples.rows, features, examples.context);
  std::vector<double> edges(features * edge_count, INFINITY);
  for_each_block("quinkit::bandit::find_edges", features, 4, [&](Range some, int) {
    for (Index feature = some.begin; feature < some.end; ++feature) {
      std::vector<double> values;
      for (Index at = feature; at < std::ssize(sample); at += features) {
        if (!std::isnan(sample[at])) values.push_back(sample[at] + 0.0);  // -0 becomes 0
      }
      std::ranges::sort(values);
      std::vector<double> own;
      std::ranges::unique_copy(values, std::back_inserter(own));
      if (std::ssize(own) >= edge_count) {
        own.resize(edge_count - 1);
        for (Index at = 0; at < std::ssize(own); ++at) own[at] = values[(at + 1) * std::ssize(values) / edge_count];
        own.erase(std::unique(own.begin(), own.end()), own.end());
      }
      std::ranges::copy(own, edges.begin() + feature * edge_count);
    }
  });
  return edges;
}

/// 0 if there are none.
double quantile(std::vector<double> values, double share) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return 0;
  const auto place = values.begin() + static_cast<Index>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// Only the differences between a row's actions bear on its choice, so that is what the splits explain where all are
/// known.
void centre(std::span<double> rewards, bool is_partial, double offset) {
  if (!is_partial && rewards.size() > 1)
    offset = std::accumulate(rewards.begin(), rewards.end(), 0.0) / static_cast<double>(rewards.size());
  for (double& reward : rewards) reward -= offset;
}

}  // namespace

Training::Training(const Examples& examples, const Forest& earlier)
    : rows(examples.rows),
      features(examples.features),
      actions(examples.actions),
      is_partial(examples.is_partial),
      edges(earlier.trees() > 0 ? earlier.edges : find_edges(examples)),
      bins(rows * features),
      rewards(rows * actions),
      blocks(static_cast<int>(divide_up(actions, lane_count))),
      targets(rows * width()) {
  std::vector<double> sample = sample_of(rows, actions, examples.rewards);
  offset = earlier.trees() > 0 ? earlier.offset : quantile(sample, 0.5);
  for (Index first = 0; first < std::ssize(sample); first += actions)
    centre(std::span(sample).subspan(first, actions), is_partial, offset);
  std::erase_if(sample, [](double value) { return std::isnan(value); });
  for (double& value : sample) value = std::abs(value);
  const auto known = static_cast<double>(std::max<std::size_t>(sample.size(), 1));
  std::erase(sample, 0.0);
  // An outlier counts only up to this, or it would round all others to 0.
  const double limit = std::max(16 * quantile(sample, 0.99), 1e-150);
  for (const double value : sample) spread += std::min(value, limit) * std::min(value, limit);
  spread = std::sqrt(spread / known);
  const double largest = 0x1p30 / static_cast<double>(std::clamp<Index>(rows, 1024, most_tree_rows));

  for_each_block("quinkit::bandit::bin_rows", rows, divide_up(1 << 14, features + actions), [&](Range some, int) {
    std::vector<double> contexts(some.size() * features);
    std::vector<double> own(actions);
    for (Index row = some.begin; row < some.end; ++row) {
      examples.context(row, &contexts[(row - some.begin) * features]);
      examples.rewards(row, own.data());
      for (Index at = 0; at < actions; ++at) rewards[row * actions + at] = static_cast<float>(own[at] - offset);
      centre(own, is_partial, offset);
      Lanes* const target = &targets[row * width()];
      for (Index at = 0; at < actions; ++at) {
        if (std::isnan(own[at])) continue;
        target[at / lane_count][at % lane_count] =
            static_cast<std::int32_t>(std::rint(std::clamp(own[at] / limit, -1.0, 1.0) * largest));
        if (is_partial) target[blocks + at / lane_count][at % lane_count] = 1;
      }
    }
    bin_rows(edges.data(), contexts.data(), some.size(), features, &bins[some.begin * features]);
  });
}

}  // namespace quinkit::bandit
