#pragma once

// The rows that are searched: sets, sparse vectors or dense vectors.

#include <vector>

#include "core/exchange.hpp"
#include "core/stored_sets.hpp"
#include "core/upload_ring.hpp"
#include "core/warp.hpp"
#include "solvers/neighbors/edge.hpp"

namespace quinkit::neighbors {

/// Sets are compared by Jaccard similarity, and rows with values by cosine or, if they are dense, by distance.
struct Layout {
  /// 0 for dense rows.
  int feature_bytes = 0;
  /// 0 for sets.
  int value_bytes = 0;
  /// Of dense rows.
  Index columns = 0;
  bool is_euclidean = false;

  /// A higher score is better, so a distance is negated. This turns either into the other.
  QUINKIT_PORTABLE double flipped(double value) const { return is_euclidean ? 0 - value : value; }
  double score_of_equals() const { return is_euclidean ? 0 : 1; }
  /// A neighbor scores more.
  double least_score() const { return is_euclidean ? -INFINITY : 0; }
  bool is_dense() const { return feature_bytes == 0; }
  bool is_sets() const { return value_bytes == 0; }
};

/// The type of the features or the values of rows that have none.
struct None {};

/// Rows as kernels see them.
template <class F, class V>
struct RowsOf {
  using Feature = F;
  using Value = V;
  static constexpr bool is_dense = std::is_same_v<F, None>;
  static constexpr bool is_sets = std::is_same_v<V, None>;

  const Index* starts;
  const F* features;
  const V* values;
  /// Each vector's product with itself.
  const double* squares;
  bool is_euclidean;

  KOKKOS_FUNCTION int size(Index row) const { return static_cast<int>(starts[row + 1] - starts[row]); }
  KOKKOS_FUNCTION const F* features_of(Index row) const { return features + starts[row]; }
  KOKKOS_FUNCTION const V* values_of(Index row) const { return values + starts[row]; }
};

/// Calls `work` with an empty RowsOf that has the layout's types.
template <class Work>
void with_types(Layout layout, const Work& work) {
  const auto with_features = [&](auto value) {
    if (layout.feature_bytes == 4) return work(RowsOf<std::uint32_t, decltype(value)>());
    return work(RowsOf<std::uint64_t, decltype(value)>());
  };
  if (layout.is_dense()) return layout.value_bytes == 4 ? work(RowsOf<None, float>()) : work(RowsOf<None, double>());
  if (layout.is_sets()) return with_features(None());
  return layout.value_bytes == 4 ? with_features(0.0F) : with_features(0.0);
}

/// Rows on one rank's device.
struct Rows {
  Rows() = default;
  /// Leaves the features and values unset.
  Rows(Layout of_layout, const std::vector<Index>& sizes);

  Index count() const { return std::ssize(host_starts) - 1; }
  Index entries() const { return host_starts.back(); }
  Index size(Index row) const { return host_starts[row + 1] - host_starts[row]; }
  Index bytes(Index row) const { return size(row) * (layout.feature_bytes + layout.value_bytes) + 16; }
  std::vector<Index> sizes() const;
  void set_sizes(const std::vector<Index>& sizes);

  template <class F, class V>
  RowsOf<F, V> as(RowsOf<F, V> /*types*/) const {
    return {starts.data(), reinterpret_cast<const F*>(features.data()), reinterpret_cast<const V*>(values.data()),
            squares.data(), layout.is_euclidean};
  }

  /// Scales each vector by a power of two, which changes no cosine, so that its products stay in range.
  void rescale() const;
  /// Sets `squares`.
  void measure();
  double largest_square() const;
  Rows select(const std::vector<Row>& which) const;
  std::vector<std::uint64_t> host_features() const;
  /// Makes the features 64 bits wide.
  void widen();

  Layout layout;
  std::vector<Index> host_starts{0};
  DeviceArray<Index> starts;
  DeviceArray<char> features;
  DeviceArray<char> values;
  DeviceArray<double> squares;
};

/// All from `begin` up to `end`.
std::vector<Row> rows_of(Range rows);

/// Sends rows that are in the order of their ranks. Collective.
Rows send_rows(const Communicator& comm, const Rows& rows, const std::vector<Index>& counts);
Rows concatenate(const std::vector<Rows>& parts);

/// Every rank's rows, joined in rank order. Collective.
Rows gather_rows(const Communicator& comm, const Rows& rows);

/// Rows spread over the ranks, each holding a run of them: on its device, or as stored sets that come there in blocks.
class SharedRows {
 public:
  /// Collective.
  SharedRows(const Communicator& comm, Rows rows);
  SharedRows(const Communicator& comm, std::shared_ptr<const StoredSets> sets, Workspace workspace);

  const Communicator& comm() const { return comm_; }
  /// Null if the rows are on the device.
  const StoredSets* stored() const { return stored_.get(); }
  /// Of stored sets it has only the layout.
  const Rows& local() const { return local_; }
  const Workspace& workspace() const { return workspace_; }
  /// These take positions among this rank's rows.
  Index size(Row at) const { return stored_ ? stored_->size(at) : local_.size(at); }
  Rows select(const std::vector<Row>& which) const;
  /// How many of these, from the first on, to select at once.
  Index block_of(std::span<const Row> which) const;
  /// Calls `use(rows, places, some)` for runs of `which`, whose rows are at `places` among `rows`.
  void for_each_block(const std::vector<Row>& which,
                      const std::function<void(const Rows&, const std::vector<Row>&, Range)>& use) const;

  Index total() const { return firsts_.back(); }
  double mean_size() const { return mean_size_; }
  Range mine() const { return {firsts_[comm_.rank()], firsts_[comm_.rank() + 1]}; }
  Row first() const { return static_cast<Row>(mine().begin); }
  int owner(Index row) const {
    return static_cast<int>(std::upper_bound(firsts_.begin(), firsts_.end(), row) - firsts_.begin() - 1);
  }
  void widen() { local_.widen(); }
  /// Those of `rows` that this rank holds, by their position here.
  std::vector<Row> held_of(const std::vector<Row>& rows) const;

  /// Sends each record to the rank of the row that `row_of` names. Collective.
  template <class T, class RowOf>
  std::vector<T> send_to_owners(std::vector<T> records, const RowOf& row_of) const {
    if (comm_.size() == 1) return records;
    return Route(comm_, std::ssize(records), [&](Index at) { return owner(std::invoke(row_of, records[at])); })
        .send(records);
  }

  /// `describe(positions, answers)` sets `width` values for each of any rows, on the rank that holds it. Collective.
  template <class T, class Describe>
  std::vector<T> ask_about(const std::vector<Row>& rows, Index width, const Describe& describe) const {
    const auto answer = [&](std::vector<Row> asked) {
      const Row before = first();
      for (Row& row : asked) row -= before;
      std::vector<T> answers(asked.size() * width);
      if (width > 0) describe(asked, answers);
      return answers;
    };
    if (comm_.size() == 1) return answer(rows);
    const Route route(comm_, std::ssize(rows), [&](Index at) { return owner(rows[at]); });
    return route.reply(answer(route.send(rows)), width);
  }

  /// Likewise, what `value_at(position)` gives.
  template <class ValueAt>
  std::vector<Row> look_up(const std::vector<Row>& rows, const ValueAt& value_at) const {
    return ask_about<Row>(rows, 1, [&](const std::vector<Row>& asked, std::vector<Row>& values) {
      for (std::size_t at = 0; at < asked.size(); ++at) values[at] = static_cast<Row>(value_at(asked[at]));
    });
  }

 private:
  void locate(Index count, Index entries);

  Communicator comm_;
  Rows local_;
  std::shared_ptr<const StoredSets> stored_;
  Workspace workspace_;
  /// On the way to a GPU.
  mutable std::shared_ptr<UploadRing> ring_;
  std::vector<Index> firsts_{0};
  double mean_size_ = 0;
};

}  // namespace quinkit::neighbors
