#include "solvers/kmeans/sparse/storage.hpp"

#include <numeric>

#include "core/device_input.hpp"
#include "core/error.hpp"
#include "core/vocabulary.hpp"
#include "solvers/kmeans/unit_rows.hpp"

namespace quinkit::kmeans::sparse {
namespace {

template <class T>
DeviceArray<T> take_values(const Communicator& comm, SparseInput& input, Index entries, bool will_change) {
  if (!input.values) {
    DeviceArray<T> ones(entries);
    ones.fill(1);
    return ones;
  }
  if (input.values->element() != element_of<T>)
    refuse("{}: has values in {}, and the model is in {}", input.rows.name(), input.values->element().name(),
           element_of<T>.name());
  return to_device<T>(comm, *input.values, will_change);
}

/// Adds the features that occur to `features`, and gives each entry its feature's place there.
DeviceArray<std::int32_t> number_by_hashing(const Communicator& comm, const Array& given,
                                            std::vector<std::uint64_t>& features) {
  std::vector<std::uint64_t> all;
  std::ranges::set_union(features, features_of(count_features(comm, given)), std::back_inserter(all));
  features = all;
  return upload_input<std::int32_t>(comm, Vocabulary(features).numbers_of(given));
}

/// The same in place, by a table. Returns false, and changes nothing, if that would be large.
bool number_by_table(const Communicator& comm, const DeviceArray<std::int32_t>& given,
                     std::vector<std::uint64_t>& features) {
  auto* const entries = reinterpret_cast<std::uint32_t*>(given.data());
  std::uint32_t largest = 0;
  Kokkos::parallel_reduce(
      "quinkit::kmeans::largest_feature", Loop(0, given.size()),
      KOKKOS_LAMBDA(Index at, std::uint32_t& mine) { mine = entries[at] > mine ? entries[at] : mine; },
      Kokkos::Max<std::uint32_t>(largest));
  const auto size = static_cast<Index>(comm.largest(largest)) + 1;
  if (size > 1 << 21) return false;
  const Vector<Index> table("quinkit::kmeans::feature_numbers", size);
  Kokkos::parallel_for(
      "quinkit::kmeans::mark_features", Loop(0, given.size()), KOKKOS_LAMBDA(Index at) {
        if (table(entries[at]) == 0) Kokkos::atomic_exchange(&table(entries[at]), Index{1});
      });
  std::vector<Index> numbers = download(table);
  comm.sum(numbers);
  const auto known = static_cast<Index>(features.size());
  for (Index feature = 0; feature < size; ++feature) {
    if (numbers[feature] > 0) features.push_back(feature);
  }
  std::inplace_merge(features.begin(), features.begin() + known, features.end());
  features.erase(std::unique(features.begin(), features.end()), features.end());
  for (Index at = 0; at < std::ssize(features) && features[at] < numbers.size(); ++at) numbers[features[at]] = at;
  copy_values<Device, Host>(table.data(), numbers.data(), size);
  Kokkos::parallel_for(
      "quinkit::kmeans::number_features", Loop(0, given.size()),
      KOKKOS_LAMBDA(Index at) { entries[at] = static_cast<std::uint32_t>(table(entries[at])); });
  return true;
}

DeviceArray<std::int32_t> take_features(const Communicator& comm, Input& given, Index entries,
                                        std::vector<std::uint64_t>& features) {
  const Element element = given.element();
  if (element.bytes == 8)
    return number_by_hashing(comm, given.take().reshaped(element, {entries}, {0, entries}), features);
  DeviceArray<std::int32_t> numbers = to_device<std::int32_t>(comm, given, true);
  if (number_by_table(comm, numbers, features)) return numbers;
  return number_by_hashing(comm, numbers.to_array(element, {entries}, {0, entries}), features);
}

template <class T>
void measure_rows(const Index* starts, Index rows, bool is_cosine, T* values, double* squares) {
  Kokkos::parallel_for(
      "quinkit::kmeans::measure_sparse_rows", Loop(0, rows), KOKKOS_LAMBDA(Index row) {
        T* const own = values + starts[row];
        const Index size = starts[row + 1] - starts[row];
        const Length length = is_cosine ? length_of(own, size) : Length();
        for (Index at = 0; length.length > 0 && at < size; ++at) own[at] = length.divide(own[at]);
        const double square = squared_length(own, size);
        squares[row] = is_cosine && square == 0 ? 1 : square;
      });
}

template <class T>
void measure_sizes(Entries<T> entries, const Vector<Index>& chosen, const Vector<Index>& sizes) {
  Kokkos::parallel_for(
      "quinkit::kmeans::chosen_sizes", Loop(0, rows_of(chosen)),
      KOKKOS_LAMBDA(Index row) { sizes(row) = entries.starts[chosen(row) + 1] - entries.starts[chosen(row)]; });
}

template <class T>
void copy_rows(Entries<T> from, const Vector<Index>& chosen, const Index* starts, std::int32_t* features, T* values,
               double* squares) {
  Kokkos::parallel_for(
      "quinkit::kmeans::copy_sparse_rows", Loop(0, rows_of(chosen)), KOKKOS_LAMBDA(Index row) {
        const Index shift = from.starts[chosen(row)] - starts[row];
        for (Index at = starts[row]; at < starts[row + 1]; ++at) {
          features[at] = from.features[at + shift];
          values[at] = from.values[at + shift];
        }
        squares[row] = from.squares[chosen(row)];
      });
}

}  // namespace

template <class T>
Storage<T>::Storage(const Communicator& comm, SparseInput& input, Metric metric, std::vector<std::uint64_t>& features) {
  const std::vector<Index> starts = starts_of(input.sizes);
  starts_.assign(starts);
  values_ = take_values<T>(comm, input, starts.back(), metric == Metric::cosine);
  features_ = take_features(comm, input.features, starts.back(), features);
  columns_ = std::ssize(features);
  squares_.resize(std::ssize(input.sizes));
  measure_rows(starts_.data(), squares_.size(), metric == Metric::cosine, values_.data(), squares_.data());
}

template <class T>
Storage<T>::Storage(const Points<T>& points, const std::vector<Index>& chosen)
    : columns_(points.columns()), squares_(std::ssize(chosen)) {
  const Vector<Index> rows = upload(chosen);
  const auto sizes = unset<Vector<Index>>("quinkit::kmeans::chosen_sizes", chosen.size());
  measure_sizes(points.entries, rows, sizes);
  const std::vector<Index> starts = starts_of(download(sizes));
  starts_.assign(starts);
  features_.resize(starts.back());
  values_.resize(starts.back());
  copy_rows(points.entries, rows, starts_.data(), features_.data(), values_.data(), squares_.data());
}

template <class T>
void Storage<T>::drop_unused_features(const Communicator& comm) {
  const Array features = Array::of(features_.to_vector());
  const Vocabulary used(features_of(count_features(comm, features)));
  features_ = DeviceArray<std::int32_t>(used.numbers_of(features));
  columns_ = std::max<Index>(used.size(), 1);
}

template <class T>
Points<T> Storage<T>::points() const {
  Points<T> all{shape_only<T>(squares_.size(), columns_)};
  all.entries = Entries<T>{starts_.data(), features_.data(), values_.data(), squares_.data()};
  return all;
}

template <class T>
Matrix<T> gather_dense(const Points<T>& points, const std::vector<Index>& chosen) {
  const Vector<Index> rows = upload(chosen);
  const Entries<T> entries = points.entries;
  Matrix<T> dense("quinkit::kmeans::gathered", chosen.size(), points.columns());
  Kokkos::parallel_for(
      "quinkit::kmeans::gather_rows", Loop(0, rows_of(rows)), KOKKOS_LAMBDA(Index row) {
        for (Index at = entries.starts[rows(row)]; at < entries.starts[rows(row) + 1]; ++at)
          dense(row, entries.features[at]) = entries.values[at];
      });
  return dense;
}

template <class T>
ColumnRange range_of_values(const Communicator& comm, const Points<T>& points) {
  Index count = 0;
  copy_values<Host, Device>(&count, points.entries.starts + points.rows(), 1);
  const ColumnRange range =
      column_ranges(comm, one_block(LocalRows<T>{points.entries.values, count, 1, comm.total(count), true})).front();
  return {std::min(range.low, 0.0), std::max(range.high, 0.0), range.finest};
}

#define QUINKIT_INSTANTIATE(T)                                                  \
  template class Storage<T>;                                                    \
  template Matrix<T> gather_dense(const Points<T>&, const std::vector<Index>&); \
  template ColumnRange range_of_values(const Communicator&, const Points<T>&);
QUINKIT_INSTANTIATE(float)
QUINKIT_INSTANTIATE(double)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::kmeans::sparse
