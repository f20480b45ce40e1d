#pragma once

// Nearest neighbors and near-duplicates among sets or vectors, with the same bits on any ranks and threads.
//
// All members of an index but `metric` and `size` are collective. Rows and queries are copied unless they are given
// up, so they need not outlast the call. It throws InputError for rows of the wrong form, and OptionError.

#include <quinkit/shingling.hpp>
#include <quinkit/solver.hpp>
#include <quinkit/sparse_rows.hpp>

namespace quinkit::neighbors {

/// Jaccard compares sets, and cosine compares vectors. Containment is the share of a query's features that a set has,
/// and serves only `matches`. Euclidean is for dense rows: its scores are distances, and a threshold is the largest.
enum class Metric { jaccard, cosine, containment, euclidean };

/// Dense rows, and sparse ones with values, are for cosine. All that meet in one index must have the same form and type
/// of value.
using Data = std::variant<View<float>, View<double>, SparseRows>;

/// The sets of some UTF-8 documents. It is not collective, and throws InputError on this rank alone.
SparseRows shingle(std::span<const std::string> documents, Shingling shingling = {});

/// How rows are hashed and looked up; or into how many partitions dense rows are divided, of which a query searches
/// `probes`. Neither tables nor partitions stands for exact search.
struct Scheme {
  Index tables = 0;
  Index hashes = 0;
  Index reservoir = 0;
  Index probes = 1;
  Index rerank = 0;
  Index partitions = 0;
  /// For a graph by partitions: how often the rows then introduce their neighbors to each other.
  Index rounds = 0;

  bool is_exact() const { return tables == 0 && partitions == 0; }
  bool operator==(const Scheme&) const = default;
};

/// Which rows `duplicates` keeps. `direct` visits the rows by descending priority, and drops a row only if it is within
/// the threshold of a kept row. `transitive` keeps one row per connected component.
enum class Linkage { direct, transitive };

struct Options {
  /// For each query of `search`.
  Index neighbors = 10;
  /// Whether `duplicates` and `matches` list the pairs, which they give up beyond `max_pairs`.
  bool pairs = true;
  Index max_pairs = 5'000'000;
  /// The share of true answers to find, from which the scheme is chosen; 1 is exact search. If neither this nor a
  /// part of the scheme is set, it is 0.9, or 0.99 for duplicates.
  std::optional<double> recall;
  std::optional<Index> tables;
  std::optional<Index> hashes;
  std::optional<Index> reservoir;
  std::optional<Index> probes;
  std::optional<Index> rerank;
  /// Plans the tables or partitions for many queries, and keeps them for later searches until rows are added.
  bool keep_tables = false;
  Kernel kernel = Kernel::tuned;
  std::uint64_t seed = 0;
  /// For dense rows, with `probes`, in place of the other parts of the scheme.
  std::optional<Index> partitions;
  std::optional<Index> rounds;
  Linkage linkage = Linkage::direct;

  void check() const;
};

struct Method {
  Scheme scheme;
  /// The target, if there was one, and what was measured against exact search on a sample.
  std::optional<double> target_recall;
  std::optional<double> recall;
};

/// [this rank's queries, Options::neighbors], the best first, padded with -1 and 0.
struct Neighbors {
  Values<Index> rows;
  Values<double> scores;
  Method method;
};

struct Pairs {
  /// [pairs, 2], sorted over the ranks, with their similarities.
  Values<Index> pairs;
  Values<double> scores;
  /// Over all ranks. It is not set if the pairs were not listed.
  std::optional<Index> pair_count;
};

struct Group {
  Index keeper = 0;
  Index size = 0;
};

struct Duplicates : Pairs {
  /// For each of the index's rows on this rank: the lowest row of its connected component, the kept row that stands for
  /// it, its similarity to that row, and whether it is kept.
  Values<Index> groups;
  Values<Index> keeper;
  Values<double> keeper_score;
  Values<std::int8_t> keep;
  /// Row counts over all ranks. `distant` counts the rows that are not within the threshold of their keeper, which only
  /// transitive linkage allows.
  Index kept = 0;
  Index distant = 0;
  Index empty = 0;
  /// Up to ten with more than one row, the largest first.
  std::vector<Group> largest;
  Method method;
};

/// The pairs are of a query and a row.
struct Matches : Pairs {
  /// For each of this rank's rows, and of its queries, whether it is in no pair.
  Values<std::int8_t> keep;
  Values<std::int8_t> keep_queries;
  /// Over all ranks.
  Index kept = 0;
  Index kept_queries = 0;
};

struct IndexContents;

class NeighborIndex {
 public:
  NeighborIndex(const Context& context, Metric metric);
  NeighborIndex(NeighborIndex&&) noexcept;
  NeighborIndex& operator=(NeighborIndex&&) noexcept;
  ~NeighborIndex();

  Metric metric() const;
  /// Over all ranks.
  Index size() const;

  /// They are numbered after the earlier ones. The first rows stay on their ranks; with more, all are shared out
  /// evenly in order. A solver that has been started keeps the rows that it had.
  void add(Data rows);

  /// Without queries, those of the index's own rows, each leaving itself out.
  Solver<Neighbors> start_search(const Options& options, std::optional<Data> queries = {});
  /// The pairs whose similarity reaches `threshold`, and the groups that they connect. Rows of higher priority, and
  /// among equals lower rows, are kept first. The ranks may share the priorities in any way; NaN is the lowest.
  Solver<Duplicates> start_duplicates(double threshold, const Options& options, OptionalView<double> priorities = {});
  /// All pairs of a query and a row that reach `threshold`, by exact search. Every rank holds all queries of sets.
  Solver<Matches> start_matches(double threshold, const Options& options, Data queries);

  Neighbors search(const Options& options = {}, std::optional<Data> queries = {}) {
    return start_search(options, std::move(queries)).finish();
  }
  Duplicates duplicates(double threshold, const Options& options = {}, OptionalView<double> priorities = {}) {
    return start_duplicates(threshold, options, std::move(priorities)).finish();
  }
  Matches matches(double threshold, Data queries, const Options& options = {}) {
    return start_matches(threshold, options, std::move(queries)).finish();
  }

 private:
  friend detail::Access;
  std::unique_ptr<IndexContents> contents_;
};

}  // namespace quinkit::neighbors
