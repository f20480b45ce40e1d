#include "solvers/kmeans/cpu/panels.hpp"

#include <numeric>
#include <span>

#include "core/threads.hpp"
#include "solvers/kmeans/cpu/distance.hpp"

namespace quinkit::kmeans::cpu {
namespace {

/// Splits the centroids in two parts of whole panels, by a few rounds of 2-means with fixed sizes, and so on down.
template <class T>
void sort_by_nearness(std::span<Label> labels, const T* centroids, Index columns) {
  if (labels.size() <= panel_width) return;
  const Index split = divide_up(std::ssize(labels), panel_width) / 2 * panel_width;
  const auto row = [&](Label label) { return centroids + label * columns; };
  const auto mean_of = [&](std::span<Label> some) {
    std::vector<T> mean(columns);
    const T part = 1 / static_cast<T>(some.size());
    for (const Label label : some) {
      for (Index column = 0; column < columns; ++column) mean[column] += part * row(label)[column];
    }
    return mean;
  };
  std::vector<std::pair<T, Label>> leanings(labels.size());
  for (int round = 0; round < 4; ++round) {
    const std::vector<T> first = mean_of(labels.first(split));
    const std::vector<T> second = mean_of(labels.subspan(split));
    std::transform(labels.begin(), labels.end(), leanings.begin(), [&](Label label) {
      return std::pair(cpu::squared_distance(row(label), first.data(), columns) -
                           cpu::squared_distance(row(label), second.data(), columns),
                       label);
    });
    std::nth_element(leanings.begin(), leanings.begin() + split, leanings.end());
    std::transform(leanings.begin(), leanings.end(), labels.begin(),
                   [](const auto& leaning) { return leaning.second; });
  }
  sort_by_nearness(labels.first(split), centroids, columns);
  sort_by_nearness(labels.subspan(split), centroids, columns);
}

}  // namespace

template <class T>
void Panels<T>::arrange(const T* centroids, Index count, Index columns, bool by_nearness) {
  labels_.resize(count);
  std::iota(labels_.begin(), labels_.end(), 0);
  if (by_nearness) sort_by_nearness<T>(labels_, centroids, columns);
  slots_.resize(count);
  for (Index slot = 0; slot < count; ++slot) slots_[labels_[slot]] = slot;
  const Index slots = this->count() * panel_width;
  packed_ = Values<std::int32_t>(slots * divide_up(columns, 2));
  own_terms_ = Values<float>(slots);
  dot_factors_ = Values<float>(slots);
}

template <class T>
void Panels<T>::pack(const T* centroids, Index columns, const Quantizer<T>& quantizer) {
  pairs_ = quantizer.pairs();
  dot_error_ = quantizer.dot_error();
  constexpr float common = Quantizer<T>::common_length;
  for_each_block("quinkit::kmeans::pack_centroids", count(), divide_up(512, columns), [&](Range panels, int) {
    std::vector<float> scratch(2 * quantizer.padded_pairs());
    std::vector<std::int16_t> integers(scratch.size());
    for (Index slot = panels.begin * panel_width; slot < panels.end * panel_width; ++slot) {
      const bool used = slot < this->centroids();
      const float length =
          used ? quantizer.quantize(centroids + labels_[slot] * columns, scratch.data(), integers.data()) : 0;
      own_terms_[slot] = used ? quantizer.bound().own_term(length) : INFINITY;
      dot_factors_[slot] = 2 * length / (common * common);
      std::int32_t* packed = &packed_[slot / panel_width * pairs_ * panel_width + slot % panel_width];
      for (Index pair = 0; pair < pairs_; ++pair)
        std::memcpy(packed + pair * panel_width, &integers[2 * pair], sizeof *packed);
    }
  });
}

template class Panels<float>;
template class Panels<double>;

}  // namespace quinkit::kmeans::cpu
