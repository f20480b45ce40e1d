#include "core/prefetch.hpp"
#include "core/simd.hpp"
#include "solvers/neighbors/cpu/kernels.hpp"
#include "solvers/neighbors/similarity.hpp"

namespace quinkit::neighbors::cpu {
namespace {

template <class V>
double dense_product(const V* a, const V* b, int size) {
  constexpr int vectors = product_chains / lanes<V>;
  const Tag<V> tag;
  Vec<V> chains[vectors];
  for (auto& chain : chains) chain = hn::Zero(tag);
  int first = 0;
  for (; first + product_chains <= size; first += product_chains) {
    for (int i = 0; i < vectors; ++i) {
      const int at = first + i * lanes<V>;
      chains[i] = fused_multiply_add(tag, hn::LoadU(tag, a + at), hn::LoadU(tag, b + at), chains[i]);
    }
  }
  for (int i = 0; i < vectors; ++i) {
    const int at = first + i * lanes<V>;
    if (at >= size) continue;
    const auto sum = fused_multiply_add(tag, hn::LoadU(tag, a + at), hn::LoadU(tag, b + at), chains[i]);
    chains[i] = hn::IfThenElse(hn::FirstN(tag, std::min(lanes<V>, size - at)), sum, chains[i]);
  }
  for (int half = vectors / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) chains[i] = hn::Add(chains[i], chains[i + half]);
  }
  V sums[lanes<V>];
  hn::StoreU(chains[0], tag, sums);
  for (int half = lanes<V> / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
  }
  return sums[0];
}

constexpr int merge_block = 8;

/// Merges two rows by blocks: a vector of one's features is compared with a few of the other's, and whichever block
/// ends lower gives way. Calls `use(found, i, j)` with the lanes from i that match one of the block from j.
template <class F, class Use>
HWY_INLINE void merge(const F* a, int a_size, const F* b, int b_size, const Use& use) {
  constexpr int block = merge_block;
  const Tag<F> tag;
  int i = 0;
  int j = 0;
  const auto compare = [&](auto place_of, int a_last, auto valid) {
    const auto some = hn::LoadU(tag, a + i);
    auto differs = hn::Xor(some, hn::Set(tag, b[j]));
    for (int k = 1; k < block; ++k) differs = hn::Min(differs, hn::Xor(some, hn::Set(tag, b[place_of(j + k)])));
    use(valid(hn::Eq(differs, hn::Zero(tag))), i, j);
    const F a_top = a[a_last];
    const F b_top = b[place_of(j + block - 1)];
    i += lanes<F> & -int{a_top <= b_top};
    j += block & -int{b_top <= a_top};
  };
  // NOLINTBEGIN(bugprone-infinite-loop): compare moves on
  while (i + lanes<F> <= a_size && j + block <= b_size) compare(std::identity(), i + lanes<F> - 1, std::identity());
  while (i < a_size && j < b_size) {
    const int count = std::min(lanes<F>, a_size - i);
    compare([&](int at) { return std::min(at, b_size - 1); }, i + count - 1,
            [&](auto found) { return hn::And(found, hn::FirstN(tag, count)); });
  }
  // NOLINTEND(bugprone-infinite-loop)
}

/// The merge only notes where the rows meet, so that its loop has no branch that depends on that.
template <class F, class V>
Index sparse_product(const RowsOf<F, V>& left, Index a, const RowsOf<F, V>& right, Index b) {
  constexpr int most_noted = 256;
  const Tag<F> tag;
  const F* const a_features = left.features_of(a);
  const F* const b_features = right.features_of(b);
  const int b_size = right.size(b);
  F places[most_noted + lanes<F>];
  F blocks[most_noted + lanes<F>];
  int noted = 0;
  Index sum = 0;
  const auto add_noted = [&] {
    for (int at = 0; at < noted; ++at) {
      const auto j = static_cast<int>(blocks[at]);
      int place = j;
      for (int first = j; first < j + merge_block; first += lanes<F>) {
        const auto is_below = hn::Lt(hn::LoadU(tag, b_features + first), hn::Set(tag, a_features[places[at]]));
        place += static_cast<int>(
            hn::CountTrue(tag, hn::And(is_below, hn::FirstN(tag, std::clamp(b_size - first, 0, lanes<F>)))));
      }
      sum += fixed_product(left.values_of(a)[places[at]], right.values_of(b)[place]);
    }
    noted = 0;
  };
  merge(a_features, left.size(a), b_features, b_size, [&](auto found, int i, int j) {
    hn::StoreU(hn::Compress(hn::Iota(tag, i), found), tag, places + noted);
    hn::StoreU(hn::Set(tag, j), tag, blocks + noted);
    noted += static_cast<int>(hn::CountTrue(tag, found));
    if (noted >= most_noted) add_noted();
  });
  add_noted();
  return sum;
}

/// Counts the features that two rows share as long as both have a whole block left, and moves on past them. It takes
/// narrow vectors in pairs, since each step of a merge waits for the one before.
template <class F>
std::size_t count_in_blocks(std::span<const F>& a, std::span<const F>& b) {
  constexpr int vectors = merge_block / lanes<F>;
  const Tag<F> tag;
  std::size_t shared = 0;
  std::size_t i = 0;
  std::size_t j = 0;
  while (i + merge_block <= a.size() && j + merge_block <= b.size()) {
    for (int part = 0; part < vectors; ++part) {
      const auto some = hn::LoadU(tag, &a[i + part * lanes<F>]);
      auto found = hn::Eq(some, hn::Set(tag, b[j]));
      for (int k = 1; k < merge_block; ++k) found = hn::Or(found, hn::Eq(some, hn::Set(tag, b[j + k])));
      shared += hn::CountTrue(tag, found);
    }
    const F a_top = a[i + merge_block - 1];
    const F b_top = b[j + merge_block - 1];
    i += merge_block & -std::size_t{a_top <= b_top};
    j += merge_block & -std::size_t{b_top <= a_top};
  }
  a = a.subspan(i);
  b = b.subspan(j);
  return shared;
}

template <class F>
double shared_features(const F* a, int a_size, const F* b, int b_size) {
  std::span<const F> left(a, a_size);
  std::span<const F> right(b, b_size);
  std::size_t shared = 0;
  if constexpr (lanes<F> < merge_block) shared = count_in_blocks(left, right);
  merge(left.data(), static_cast<int>(left.size()), right.data(), static_cast<int>(right.size()),
        [&](auto found, int, int) { shared += hn::CountTrue(Tag<F>(), found); });
  return static_cast<double>(shared);
}

template <class Typed>
double tuned_product(const Typed& left, Index a, const Typed& right, Index b) {
  if constexpr (Typed::is_dense) {
    return dense_product(left.values_of(a), right.values_of(b), left.size(a));
  } else if constexpr (Typed::is_sets) {
    return shared_features(left.features_of(a), left.size(a), right.features_of(b), right.size(b));
  } else {
    return static_cast<double>(sparse_product(left, a, right, b)) / fixed_one;
  }
}

template <class Typed>
double tuned_score(const Typed& left, Index a, const Typed& right, Index b) {
  return score_of(Warp(), left, a, right, b, [&] { return tuned_product(left, a, right, b); });
}

/// Candidates lie anywhere in memory: first where one starts is fetched, and later the row itself.
template <class Typed>
void score_some(const Typed& queries, Row query, const Typed& data, Row first_row, std::span<Match> matches) {
  constexpr Index ahead = 2;
  const Index count = std::ssize(matches);
  for (Index at = -3 * ahead; at < count; ++at) {
    if (at + 3 * ahead < count) {
      __builtin_prefetch(data.starts + (matches[at + 3 * ahead].row - first_row));
      if constexpr (!Typed::is_sets) __builtin_prefetch(data.squares + (matches[at + 3 * ahead].row - first_row));
    }
    if (at + ahead >= 0 && at + ahead < count) {
      const Index next = matches[at + ahead].row - first_row;
      if constexpr (!Typed::is_dense) prefetch(data.features_of(next), std::min(data.size(next), 512));
      if constexpr (!Typed::is_sets) prefetch(data.values_of(next), std::min(data.size(next), 1024));
    }
    if (at < 0) continue;
    const Index row = matches[at].row - first_row;
    matches[at].score = tuned_score(queries, query, data, row);
  }
}

}  // namespace

void measure_dense(const Rows& rows) {
  with_types(rows.layout, [&](auto types) {
    if constexpr (decltype(types)::is_dense) {
      const auto typed = rows.as(types);
      for_each_block("quinkit::neighbors::measure", rows.count(), 256, [&](Range some, int) {
        for (Index row = some.begin; row < some.end; ++row)
          rows.squares.data()[row] = tuned_product(typed, row, typed, row);
      });
    }
  });
}

void score(const Rows& queries, const Rows& data, Row first_row, const Lists& lists) {
  const Index count = lists.lists.size();
  with_types(data.layout, [&](auto types) {
    for_each_block("quinkit::neighbors::score", count, divide_up(count, Index{64} * thread_count()),
                   [&](Range some, int) {
                     for (const List& list : std::span(lists.lists.data() + some.begin, some.size())) {
                       score_some(queries.as(types), list.query, data.as(types), first_row,
                                  std::span(lists.matches.data() + list.begin, list.size));
                     }
                   });
  });
}

void score_pairs(const Rows& left, const Rows& right, std::span<Pair> pairs) {
  with_types(left.layout, [&](auto types) {
    if constexpr (decltype(types)::is_dense) {
      const auto lefts = left.as(types);
      const auto rights = right.as(types);
      const Index columns = left.layout.columns;
      const auto fetch = [&](const auto& rows, Row row) {
        __builtin_prefetch(rows.starts + row);
        __builtin_prefetch(rows.squares + row);
        prefetch(rows.values + row * columns, std::min<Index>(columns, 1024));
      };
      const Index ahead = std::clamp<Index>(1024 / columns, 2, 8);
      constexpr Index block = 2048;
      for_each_block("quinkit::neighbors::score", std::ssize(pairs), block, [&](Range some, int) {
        Pair* open[block];
        Index count = 0;
        for (Pair& pair : pairs.subspan(some.begin, some.size())) {
          open[count] = &pair;
          count += pair.rows.first != no_row ? 1 : 0;
        }
        for (Index at = 0; at < count; ++at) {
          if (at + ahead < count) {
            const Edge next = open[at + ahead]->rows;
            if (next.first != open[at + ahead - 1]->rows.first) fetch(lefts, next.first);
            fetch(rights, next.second);
          }
          open[at]->score = tuned_score(lefts, open[at]->rows.first, rights, open[at]->rows.second);
        }
      });
    }
  });
}

void score(const Rows& queries, const StoredSets& data, Row first_row, HostLists& lists) {
  const auto typed = queries.as(RowsOf<std::uint64_t, None>());
  const Index count = std::ssize(lists.lists);
  for_each_block(
      "quinkit::neighbors::score", count, divide_up(count, Index{64} * thread_count()), [&](Range some, int) {
        std::vector<std::uint64_t> spare;
        for (const List& list : std::span(lists.lists).subspan(some.begin, some.size())) {
          const int size = typed.size(list.query);
          for (Match& match : lists.of(list)) {
            const std::span<const std::uint64_t> row = data.view(match.row - first_row, spare);
            prefetch(row.data(), std::min<Index>(std::ssize(row), 512));
            const double shared =
                shared_features(typed.features_of(list.query), size, row.data(), static_cast<int>(row.size()));
            match.score = jaccard(shared, size, std::ssize(row));
          }
        }
      });
}

}  // namespace quinkit::neighbors::cpu
