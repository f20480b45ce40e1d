#pragma once

#include <numeric>

#include "solvers/neighbors/hashing/searcher.hpp"
#include "support.hpp"

namespace quinkit::neighbors::test {

using quinkit::test::alone;
using quinkit::test::world;
using Set = std::vector<std::uint32_t>;

inline Set run_of(std::uint32_t first, std::uint32_t count) {
  Set set(count);
  std::iota(set.begin(), set.end(), first);
  return set;
}

/// This rank's share of the sets, or of dense rows of floats.
template <class T>
SharedRows shared(const Communicator& comm, const std::vector<std::vector<T>>& all) {
  constexpr bool is_dense = std::is_same_v<T, float>;
  std::vector<Index> sizes;
  std::vector<T> joined;
  const Range mine = comm.my_share(std::ssize(all));
  for (Index row = mine.begin; row < mine.end; ++row) {
    sizes.push_back(std::ssize(all[row]));
    joined.insert(joined.end(), all[row].begin(), all[row].end());
  }
  Rows rows(is_dense ? Layout{0, 4, std::ssize(all[0])} : Layout{4, 0}, sizes);
  (is_dense ? rows.values : rows.features)
      .copy_in(0, reinterpret_cast<const char*>(joined.data()), 4 * std::ssize(joined));
  rows.rescale();
  rows.measure();
  return SharedRows(comm, rows);
}

inline std::vector<Row> all_of(const SharedRows& data) { return rows_in_step(data.mine(), 0, 1); }

/// [this rank's rows, tables]
inline std::vector<BucketKey> keys_of(const SharedRows& data, const Scheme& scheme, const SearchSpec& spec,
                                      bool centred = false) {
  Searcher searcher(data, Hashing{scheme, spec.seed, centred, false, data.total()}, spec);
  searcher.hash(all_of(data));
  return searcher.keys().to_vector();
}

}  // namespace quinkit::neighbors::test
