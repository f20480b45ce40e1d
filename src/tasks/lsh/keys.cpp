#include "solvers/neighbors/spec.hpp"
#include "tasks/lsh/task.hpp"

namespace quinkit::lsh {
namespace {

Key queries_key() {
  Key key = source_key(
      "queries", "The rows to find neighbours or matches for; without it, every row of the data, itself left out");
  key.inherits_defaults = true;
  return key;
}

Key prefer_key() {
  static const Keys keys{
      {.name = "highest", .help = "A field or column of numbers, or in documents of dates", .required = true}};
  return {.name = "prefer",
          .type = Key::Type::map,
          .help = "Which rows are kept first; the lowest wins a tie",
          .fallback = "first",
          .choices = {"first", "last", "longest"},
          .children = &keys};
}

Keys keys() {
  using namespace neighbors;
  const Options usual;
  return {
      task_key(),
      source_key("data", "The rows to search among; beside an index, rows to append to it"),
      choice_key("metric", {"jaccard", "cosine", "containment", "euclidean"},
                 "jaccard compares sets of features, and cosine compares vectors; containment is the share of a "
                 "query's features that a row has; euclidean is the distance of dense rows"),
      queries_key(),
      option_key(neighbors_range, std::optional<Index>(),
                 fmt::format("How many to find for each query ({} if not set)", usual.neighbors)),
      option_key(threshold_range, std::optional<double>(),
                 "In place of neighbors: finds the pairs and groups of rows at or above this similarity, or within "
                 "this distance; or with "
                 "queries the pairs of a query and a row"),
      prefer_key(),
      choice_key("linkage", {"direct", "transitive"}, usual.linkage,
                 "With threshold: direct drops a row only if it is within the threshold of a kept row; transitive "
                 "keeps one row of each connected group"),
      truth_key("pairs", usual.pairs, "With threshold, false asks for the groups alone"),
      option_key(max_pairs_range, usual.max_pairs, "A longer list of pairs is left out with a warning"),
      option_key(recall_range, usual.recall,
                 "The share of true neighbours or pairs to find, from which the next seven are chosen; 1 is exact "
                 "search. If none of the eight is set, it is 0.9, or 0.99 with threshold"),
      option_key(tables_range, usual.tables, "How many hash tables (32 if not set)"),
      option_key(hashes_range, usual.hashes,
                 "How many hashes make a table's key (if not set, 4 for jaccard and about log2(rows / 8) for cosine)"),
      option_key(reservoir_range, usual.reservoir,
                 "How many rows a bucket keeps (64 if not set); with threshold, buckets are whole, and a table "
                 "compares up to a sixteenth of this many pairs for each row (256)"),
      option_key(probes_range, usual.probes,
                 "How many partitions a query searches, or for cosine how many buckets in each table (1 if not set)"),
      option_key(rerank_range, usual.rerank,
                 "How many candidates get an exact score; 0 ranks by collision count alone (if not set, 10 times "
                 "neighbors and at least 100)"),
      option_key(partitions_range, usual.partitions,
                 "In place of hashing, for dense rows: how many clusters they are divided into"),
      option_key(rounds_range, usual.rounds,
                 "With partitions, how often each row then introduces its neighbours to each other (0 if not set)"),
      truth_key("save_index", usual.keep_tables, "Stores the rows and their keys or partitions for later runs"),
      saved_stage_key("index", "The index that this stage saved, with its metric, scaling and settings"),
      kernel_key(usual.kernel, "runs on the CPU"),
  };
}

}  // namespace

const TaskKind& kind() {
  static const TaskKind task{
      .name = "lsh",
      .help = "Finds nearest neighbours or near-duplicates among sets, documents or vectors",
      .step = "block",
      .keys = keys(),
      .results = {{"neighbors", "[q, k], best first and the lowest row first in a tie; padded with -1"},
                  {"scores",
                   "[q, k], the similarities or distances, or with rerank: 0 the collision counts; padded with 0. With "
                   "threshold, [m]"},
                  {"pairs", "With threshold, [m, 2], sorted and with the lower row first, or the query"},
                  {"groups", "With threshold, [n], the lowest row of each row's connected group"},
                  {"keep", "With threshold, [n], 1 for a row that linkage keeps, or with queries for a row in no pair"},
                  {"keep_queries", "With threshold and queries, [q], 1 for a query in no pair"},
                  {"keeper", "Beside groups, [n], the kept row that stands for each row"},
                  {"keeper_score", "Beside groups, [n], each row's similarity or distance to that"},
                  {"largest/sizes",
                   "Of up to ten groups, with their keepers and with store_samples documents' excerpts beside it"},
                  {"text_bytes", "For documents with threshold, the bytes of their text, with kept_bytes beside it"},
                  {"recall",
                   "If there is a target, as measured against exact search on a sample that was not tuned on"},
                  {"settings/tables",
                   "As used, with hashes, reservoir, probes, rerank, partitions and rounds beside it; 0 where they do "
                   "not apply"}},
      .outline = outline,
      .load = load,
      .illustrate = illustrate,
      .revision = 3};
  return task;
}

}  // namespace quinkit::lsh
