// What can be said of a stage from its keys and the starts of its inputs.

#include "core/error.hpp"
#include "io/corpus/budget.hpp"
#include "tasks/lsh/inputs.hpp"
#include "tasks/lsh/task.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::lsh {
namespace {

using neighbors::scheme_parts;
using neighbors::SchemePart;

constexpr Element whole = element_of<Index>;
constexpr Element real = element_of<double>;
constexpr Element flag = element_of<std::int8_t>;

void check_keys(const Settings& settings) {
  if (!settings.has("data") && !settings.has("index"))
    settings.refuse_key("", "the key 'data' is missing; give the rows to search among, or a saved 'index'");
  const bool finds_matches = settings.has("threshold") && settings.has("queries");
  if (settings.has("threshold")) {
    constexpr const char* no_use = "has no use beside 'threshold', which verifies all pairs that collide; remove it";
    settings.refuse_changed({"neighbors", "rerank"}, no_use);
    if (finds_matches || (!settings.has("partitions") && !settings.has("index")))
      settings.refuse_changed({"probes"}, no_use);
  } else {
    settings.refuse_changed({"pairs", "max_pairs", "prefer", "linkage"}, "is only for 'threshold'; remove it");
  }
  if (settings.has("threshold") || settings.has("queries"))
    settings.refuse_changed({"rounds"}, "is only for the neighbours of the data's own rows; remove it");
  if (finds_matches)
    settings.refuse_changed(
        {"tables", "hashes", "reservoir", "partitions", "prefer", "linkage", "save_index"},
        "has no use beside 'threshold' with 'queries', which is exact and makes no groups; remove it");
  if (settings.is("metric", "containment") && !finds_matches)
    settings.refuse_key("metric",
                        "containment needs 'queries' and a 'threshold'; among the rows themselves, use jaccard");
  if (!settings.has("data") && settings.truth("save_index"))
    settings.refuse_key("save_index", "has no use beside 'index', which is saved already; remove it");
}

/// Its rows, and the bytes of all that is saved of them.
SparseOutline outline_index(const OutlineContext& context, const Settings& settings) {
  const Settings index = settings.map("index");
  if (!index.has("path")) {
    const auto found = context.earlier.find(index.text("stage") + "/index/bucket_keys");
    if (found == context.earlier.end())
      index.refuse_key("stage",
                       "names no earlier lsh stage with 'save_index: true'; for one in a result file add 'path'");
    return {found->second.shape.front(), context.earlier.at(index.text("stage") + "/index/features").shape.front(), 8};
  }
  const StageRecord record = find_index({context.comm}, settings);
  SparseOutline outline{0, 0, 1};
  context.comm.together([&] {
    const StoredStage stage(record);
    for (const char* name : {"index/values", "index/features", "index/sizes"}) {
      if (!stage.has(name)) continue;
      stage.with_array(name, [&](const StoredArray& array) {
        outline.rows = array.total_rows();
        outline.entries += static_cast<Index>(ArrayOutline{array.shape(), array.element()}.bytes());
      });
    }
  });
  return outline;
}

Outlines results_of(const Settings& settings, const neighbors::Options& options, Index rows, Index queries) {
  const auto one_each = [](Index count, Element element, const char* source = "") {
    return ArrayOutline{.shape = {count}, .element = element, .exact = false, .columns = Columns{1}, .rows_of = source};
  };
  if (!settings.has("threshold")) {
    ArrayOutline lists{{queries, options.neighbors}, whole, false, Columns{options.neighbors}};
    if (settings.has("queries")) lists.rows_of = "queries";
    Outlines results{{"neighbors", lists}, {"scores", lists}};
    results["scores"].element = real;
    return results;
  }
  Outlines results{{"keep", one_each(rows, flag, "data")}};
  if (settings.has("queries")) {
    results["keep_queries"] = one_each(queries, flag, "queries");
  } else {
    results.insert(
        {{"groups", one_each(rows, whole)}, {"keeper", one_each(rows, whole)}, {"keeper_score", one_each(rows, real)}});
  }
  if (options.pairs) results.insert({{"pairs", {{queries, 2}, whole, false}}, {"scores", {{queries}, real, false}}});
  return results;
}

}  // namespace

TaskOutline outline(const OutlineContext& context, const Settings& settings) {
  check_keys(settings);
  const neighbors::Options options = options_of(settings, 0);
  const Treatment treatment = treatment_for(settings);
  const bool has_values = treatment.has_values;
  const neighbors::Metric metric = metric_of(settings, treatment);
  const bool has_index = settings.has("index");
  const bool has_threshold = settings.has("threshold");
  const auto outline_of = [&](const std::string& key) {
    return outline_collection(context.comm, settings.map(key), context.earlier, has_values,
                              key == "queries" || has_index);
  };
  SparseOutline data = has_index ? outline_index(context, settings) : outline_of("data");
  SparseOutline added = has_index ? SparseOutline() : data;
  bool streams = false;
  bool is_dense = false;
  if (settings.has("data")) {
    const Source source(context.comm, settings.map("data"));
    const Content content = has_index ? Content::documents : content_like(context.comm, source, treatment, false);
    is_dense = has_values && content == Content::dense_rows;
    check_preference(settings, Preference::of(settings, ""), source, content);
    streams = has_threshold && !has_values && content == Content::documents && source.may_have_documents();
    if (streams && has_index) data.rows += (added = outline_of("data")).rows;
  }
  const SparseOutline queries = settings.has("queries") ? outline_of("queries") : SparseOutline{data.rows};
  Outlines results = results_of(settings, options, data.rows, queries.rows);
  const bool has_target = !options.partitions && std::ranges::none_of(scheme_parts, [&](const SchemePart& part) {
    return settings.has(part.range.name);
  });
  neighbors::Scheme scheme = neighbors::given_scheme(options, metric, data.rows, has_threshold);
  if (!has_index && (settings.has("hashes") || !has_values))
    blaming_keys(settings, [&] { neighbors::check_scheme(scheme, metric); });
  if (has_target) scheme.tables = 64;  // a guess
  // An index has its own metric and method, which the search checks.
  if (!has_index || settings.given("metric"))
    blaming_keys(settings, [&] { neighbors::check_threshold(settings.optional_real("threshold"), metric); });
  if (!has_index && !is_dense && options.partitions)
    settings.refuse_key("partitions", "is only for dense rows; remove it");
  blaming_keys(settings, [&] { is_dense = is_dense && neighbors::takes_partitions(options, metric, 0); });

  // Sparse rows are held twice while they are read; an entry of a table takes its key twice, its row and a directory.
  const auto rows = static_cast<double>(data.entries * data.bytes + queries.entries * queries.bytes);
  double rest = static_cast<double>(data.rows) * (13 * static_cast<double>(scheme.tables) + 32);
  // Dense rows have a copy in 16 bits, their lists and their cells. Other ranks' rows come half a share at a time.
  if (is_dense) {
    rest = static_cast<double>(2 * (data.entries + queries.entries) + 64 * data.rows +
                               queries.rows * (128 + (has_threshold ? 0 : 96 * options.neighbors)));
    rest += context.ranks > 1 ? 1.25 * rows : 0;
  }
  for (const auto& entry : results) rest += entry.second.bytes();
  constexpr double buffer_bytes = 2e7;  // for reading, and for the lists of a block of queries
  TaskOutline outline{
      std::move(results),
      (rows + std::max(rest, has_values ? 0 : rows)) / static_cast<double>(context.ranks) + buffer_bytes,
      data.may_be_wider || (has_index && settings.has("data") && !streams)};
  if (streams) {
    const CorpusNeeds needs(added, data.rows, settings.has("queries") ? &queries : nullptr);
    outline.bytes = needs.memory(context.ranks);
    outline.scratch_bytes = needs.segments + needs.tables;
  }

  if (has_threshold && settings.has("queries")) return outline;
  if (has_target) outline.results["recall"] = {{}, real};
  for (const SchemePart& part : scheme_parts) outline.results[result_name(part)] = {{}, whole};
  outline.results["settings/partitions"] = outline.results["settings/rounds"] = {{}, whole};
  if (options.keep_tables) {
    outline.results["index/bucket_keys"] = {{data.rows, scheme.tables}, element_of<std::int32_t>, false};
    outline.results["index/features"] = {{data.entries}, whole, false};
  }
  return outline;
}

}  // namespace quinkit::lsh
