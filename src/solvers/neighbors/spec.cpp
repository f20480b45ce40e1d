#include "solvers/neighbors/spec.hpp"

#include <algorithm>
#include <bit>

#include "core/text.hpp"

namespace quinkit::neighbors {
namespace {

Scheme with_given(Scheme scheme, const Options& options) {
  for (const SchemePart& part : scheme_parts)
    scheme.*part.in_scheme = (options.*part.in_options).value_or(scheme.*part.in_scheme);
  return scheme;
}

SearchSpec begin_spec(const Options& options, std::optional<double> threshold, Metric metric) {
  options.check();
  check_threshold(threshold, metric);
  return {.neighbors = options.neighbors,
          .threshold = threshold,
          .lists_pairs = options.pairs,
          .most_pairs = options.max_pairs,
          .keeps_index = options.keep_tables,
          .kernel = options.kernel,
          .seed = options.seed,
          .linkage = options.linkage};
}

/// The kept settings serve, but for those that the options replace.
void follow(const Hashing& kept, const Options& options, SearchSpec& spec) {
  Scheme scheme = kept.scheme;
  for (const SchemePart& part : scheme_parts) {
    const Index built = scheme.*part.in_scheme;
    if (part.shapes_keys && (options.*part.in_options).value_or(built) != built)
      throw OptionError(part.range.name, fmt::format("the index was built with {}; remove this key", built));
  }
  if (scheme.rerank > 0) scheme.rerank = std::max(scheme.rerank, options.neighbors);
  spec.scheme = with_given(scheme, options);
  spec.seed = kept.seed;
  spec.tunes_rerank = options.recall && !spec.threshold;
  // Measuring the recall of duplicates would take a pass over the rows that were searched before.
  if (spec.threshold || (!spec.tunes_rerank && !kept.is_tuned)) spec.recall.reset();
}

}  // namespace

void Options::check() const {
  neighbors_range.check(neighbors);
  max_pairs_range.check(max_pairs);
  recall_range.check(recall);
  partitions_range.check(partitions);
  rounds_range.check(rounds);
  if (rounds && !partitions) throw OptionError("rounds", "needs 'partitions'; give both, or 'recall'");
  if (recall && partitions) throw OptionError("partitions", "is chosen from 'recall'; remove one of the two");
  for (const SchemePart& part : scheme_parts) {
    part.range.check(this->*part.in_options);
    if (partitions && this->*part.in_options && part.in_options != &Options::probes)
      throw OptionError(part.range.name, "is for hashing, and has no use beside 'partitions'; remove one of the two");
    if (recall && this->*part.in_options)
      throw OptionError(part.range.name, "is chosen from 'recall'; remove one of the two");
  }
  if (rerank && *rerank > 0 && *rerank < neighbors)
    throw OptionError("rerank",
                      fmt::format("must be 0, or at least the {} asked for", counted(neighbors, "neighbour")));
}

Scheme given_scheme(const Options& options, Metric metric, Index rows, bool has_threshold) {
  const Index bits = std::clamp<Index>(std::bit_width(static_cast<std::uint64_t>(rows)), 7, 27) - 3;
  return with_given({32, metric == Metric::cosine ? bits : 4, has_threshold ? 256 : 64, 1,
                     std::max<Index>(100, 10 * options.neighbors)},
                    options);
}

void check_scheme(const Scheme& scheme, Metric metric) {
  if (scheme.probes > 1 && metric != Metric::cosine)
    throw OptionError("probes", "is only for metric: cosine; add tables instead");
  if (scheme.hashes < 16 && scheme.probes > Index{1} << scheme.hashes)
    throw OptionError("probes",
                      fmt::format("may be at most {}, the buckets of {} hashes", 1 << scheme.hashes, scheme.hashes));
  if (scheme.tables * std::max(scheme.hashes, scheme.probes) > most_per_row)
    throw OptionError("tables",
                      fmt::format("times 'hashes', and times 'probes', may each be at most {}", most_per_row));
}

SearchSpec spec_of(const Options& options, std::optional<double> threshold, Metric metric, Index rows,
                   const Hashing* kept) {
  SearchSpec spec = begin_spec(options, threshold, metric);
  if (options.partitions)
    throw OptionError("partitions", kept != nullptr ? "has no use for an index of hash tables; remove it"
                                                    : "is only for dense rows; remove it");
  if (metric == Metric::containment)
    throw OptionError("metric",
                      "containment needs 'queries' and a 'threshold'; among the rows themselves, use jaccard");
  if (threshold && options.probes.value_or(1) > 1) throw OptionError("probes", "has no use in a search for duplicates");
  if (std::ranges::any_of(scheme_parts,
                          [&](const SchemePart& part) { return (options.*part.in_options).has_value(); })) {
    spec.scheme = given_scheme(options, metric, rows, threshold.has_value());
  } else {
    spec.recall = options.recall.value_or(usual_recall(threshold.has_value()));
  }
  if (kept != nullptr) follow(*kept, options, spec);
  if (spec.scheme) check_scheme(*spec.scheme, metric);
  return spec;
}

void check_threshold(std::optional<double> threshold, Metric metric) {
  (metric == Metric::euclidean ? threshold_range : similarity_range).check(threshold);
}

bool takes_partitions(const Options& options, Metric metric, Index kept_partitions) {
  for (const SchemePart& part : scheme_parts) {
    const bool is_probes = part.in_options == &Options::probes;
    if (!(options.*part.in_options) || (is_probes && (options.partitions || kept_partitions > 0))) continue;
    if (metric != Metric::euclidean) return false;
    throw OptionError(
        part.range.name,
        is_probes
            ? "needs 'partitions' for metric: euclidean; give both, or 'recall'"
            : "is for hashing, which metric: euclidean does not use; give 'recall', or 'partitions' and 'probes'");
  }
  return true;
}

SearchSpec dense_spec_of(const Options& options, std::optional<double> threshold, Metric metric,
                         Index kept_partitions) {
  SearchSpec spec = begin_spec(options, threshold, metric);
  if (kept_partitions > 0 && options.partitions.value_or(kept_partitions) != kept_partitions)
    throw OptionError("partitions", fmt::format("the index was built with {}; remove this key", kept_partitions));
  if (options.partitions || options.probes) {
    spec.scheme = Scheme{.probes = options.probes.value_or(1),
                         .partitions = options.partitions.value_or(kept_partitions),
                         .rounds = options.rounds.value_or(0)};
  } else {
    spec.recall = options.recall.value_or(usual_recall(threshold.has_value()));
  }
  return spec;
}

std::string describe(const Scheme& scheme, std::optional<double> target_recall, bool has_threshold) {
  if (scheme.is_exact()) return target_recall == 1.0 ? "exact search" : "exact search, which is cheaper here";
  if (scheme.partitions > 0)
    return fmt::format("partitions: {}, probes: {}{}", scheme.partitions, scheme.probes,
                       scheme.rounds > 0 ? fmt::format(", rounds: {}", scheme.rounds) : "");
  std::string text =
      fmt::format("tables: {}, hashes: {}, reservoir: {}", scheme.tables, scheme.hashes, scheme.reservoir);
  if (scheme.probes > 1) text += fmt::format(", probes: {}", scheme.probes);
  return has_threshold ? text : text + fmt::format(", rerank: {}", scheme.rerank);
}

}  // namespace quinkit::neighbors
