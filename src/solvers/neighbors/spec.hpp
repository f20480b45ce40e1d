#pragma once

// From a caller's options to what a search is to do.

#include <quinkit/neighbors.hpp>

#include "core/option_range.hpp"
#include "core/partition.hpp"
#include "core/steps.hpp"

namespace quinkit::neighbors {

/// Of tables times hashes, and of tables times probes.
inline constexpr Index most_per_row = 1 << 16;
inline constexpr Index most_tables = 4096;
inline constexpr Index most_hashes = 256;
/// With a threshold, a table may compare one pair for each row for each this many places in the reservoir.
inline constexpr Index places_per_pair = 16;

inline constexpr OptionRange neighbors_range{"neighbors", 1, 1e4};
inline constexpr OptionRange threshold_range{"threshold", 0};
inline constexpr OptionRange similarity_range{"threshold", 1e-6, 1};
inline constexpr OptionRange partitions_range{"partitions", 1, 1e6};
inline constexpr OptionRange rounds_range{"rounds", 0, 100};
inline constexpr OptionRange max_pairs_range{"max_pairs", 0, 1e12};
inline constexpr OptionRange recall_range{"recall", 0.01, 1};
inline constexpr OptionRange tables_range{"tables", 1, most_tables};
inline constexpr OptionRange hashes_range{"hashes", 1, most_hashes};
inline constexpr OptionRange reservoir_range{"reservoir", 1, 1e9};
inline constexpr OptionRange probes_range{"probes", 1, 1024};
inline constexpr OptionRange rerank_range{"rerank", 0, 1e6};

struct SchemePart {
  using InScheme = Index Scheme::*;
  using InOptions = std::optional<Index> Options::*;

  OptionRange range;
  InScheme in_scheme;
  InOptions in_options;
  /// Whether it is settled once the rows are hashed.
  bool shapes_keys;
};

inline constexpr SchemePart scheme_parts[] = {{tables_range, &Scheme::tables, &Options::tables, true},
                                              {hashes_range, &Scheme::hashes, &Options::hashes, true},
                                              {reservoir_range, &Scheme::reservoir, &Options::reservoir, false},
                                              {probes_range, &Scheme::probes, &Options::probes, false},
                                              {rerank_range, &Scheme::rerank, &Options::rerank, false}};

inline bool compares_values(Metric metric) { return metric == Metric::cosine || metric == Metric::euclidean; }

/// The target if neither one nor a scheme is given.
inline double usual_recall(bool has_threshold) { return has_threshold ? 0.99 : 0.9; }

struct SearchSpec {
  Index neighbors = 0;
  /// If set, the pairs that reach it are wanted, and not neighbors.
  std::optional<double> threshold;
  bool lists_pairs = true;
  Index most_pairs = 0;
  /// Chosen from `recall` if not set.
  std::optional<Scheme> scheme;
  /// If set, recall is also measured.
  std::optional<double> recall;
  /// Tunes `rerank` for the tables of the given scheme.
  bool tunes_rerank = false;
  /// The tables will be kept, so they are planned for at least as many queries as there are rows.
  bool keeps_index = false;
  Kernel kernel = Kernel::tuned;
  std::uint64_t seed = 0;
  /// For duplicates: this rank's priorities, if there are any.
  std::shared_ptr<const std::vector<double>> priorities;
  /// And the results that the same search gave for the first rows, which need not be compared with each other again.
  std::shared_ptr<const SavedState> earlier;
  Linkage linkage = Linkage::direct;

  /// Of the local row `index`. A missing priority is the lowest.
  double get_priority(Index index) const {
    return priorities == nullptr || std::isnan((*priorities)[index]) ? -INFINITY : (*priorities)[index];
  }
};

/// How the rows of an index were hashed.
struct Hashing {
  Scheme scheme;
  std::uint64_t seed = 0;
  bool centred = true;
  /// Whether the scheme came from a target.
  bool is_tuned = false;
  /// How many rows were hashed, from the first on. Later ones get the same centre.
  Index rows = 0;
  /// The vectors' mean in each projection; if there are none, they follow from those rows.
  std::vector<std::int32_t> centres;
};

/// With usual values for the parts that the options leave out.
Scheme given_scheme(const Options& options, Metric metric, Index rows, bool has_threshold);

// These throw OptionError.
void check_scheme(const Scheme& scheme, Metric metric);
/// `kept` is null unless the index has tables that can serve.
SearchSpec spec_of(const Options& options, std::optional<double> threshold, Metric metric, Index rows,
                   const Hashing* kept);
void check_threshold(std::optional<double> threshold, Metric metric);
/// Whether dense rows are searched by partitions or exactly, rather than by hashing. `kept_partitions` is 0 if the
/// index has none.
bool takes_partitions(const Options& options, Metric metric, Index kept_partitions);
/// For such a search.
SearchSpec dense_spec_of(const Options& options, std::optional<double> threshold, Metric metric, Index kept_partitions);

std::string describe(const Scheme& scheme, std::optional<double> target_recall, bool has_threshold);

}  // namespace quinkit::neighbors
