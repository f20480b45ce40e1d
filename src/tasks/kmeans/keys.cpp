#include "tasks/kmeans/inputs.hpp"
#include "tasks/kmeans/task.hpp"

namespace quinkit::kmeans {
namespace {

/// A source's keys, and beside them those of sparse rows.
const Keys& data_keys() {
  static const Keys keys = [] {
    Keys all = source_keys();
    all.push_back({.name = "tfidf",
                   .type = Key::Type::truth,
                   .help =
                       "Weights sparse rows' features by how rare they are, as scikit-learn's TfidfTransformer does, "
                       "and gives each row length 1 (false if not set)"});
    all.push_back({.name = "max_features",
                   .type = Key::Type::integer,
                   .help = "Keeps only so many features of sparse rows, those that are in the most rows",
                   .minimum = 1});
    return all;
  }();
  return keys;
}

Keys keys() {
  const Options usual;
  Key data = source_key("data", "The rows to cluster: a table, an array, a sparse matrix or documents", true);
  data.children = &data_keys();
  Key init = source_key("init",
                        "The first centroids. auto is kmeans++ up to k = 256 and rows·k = 1e7, and kmeans|| beyond; "
                        "a SOURCE gives them, in scaled units");
  init.choices = {"auto", "kmeans++", "kmeans||", "random"};
  init.fallback = init.choices.at(static_cast<std::size_t>(usual.init));
  init.shorthand.clear();
  return {
      task_key(),
      data,
      option_key(k_range, std::optional<Index>(), "How many clusters; needed unless there is a model"),
      init,
      option_key(fit_rows_range, std::optional<Index>(), "Clusters only so many random rows, and then labels all"),
      option_key(restarts_range, usual.restarts, "Starts in all; the one with the lowest inertia is kept"),
      option_key(max_iterations_range, usual.max_iterations,
                 "For each start; raising it later carries on from the work done", Key::Change::extends),
      option_key(tolerance_range, usual.tolerance,
                 "Stops when the centroids' squared moves add up to at most this times the columns' mean variance; 0 "
                 "runs until no label changes"),
      choice_key("metric", {"euclidean", "cosine"}, usual.metric,
                 "cosine gives rows and centroids length 1, and measures 1 - cosine"),
      source_key("weights", "One weight of at least 0 for each row"),
      choice_key("empty", {"relocate", "keep"}, usual.empty,
                 "relocate moves an empty centroid to the row farthest from its own"),
      saved_stage_key("model",
                      "In place of k: only labels the rows, with this k-means stage's centroids, metric and scaling"),
      truth_key("scores", usual.scores, "Adds silhouette, calinski_harabasz and davies_bouldin, for choosing k"),
      truth_key("covariances", usual.covariances, "Adds each cluster's covariance matrix"),
      kernel_key(usual.kernel, "finds the labels"),
  };
}

}  // namespace

const TaskKind& kind() {
  static const TaskKind task{
      .name = "kmeans",
      .help = "Clusters the rows of a table around k centroids",
      .step = "iteration",
      .keys = keys(),
      .results =
          {{"centroids", "[k, d], in scaled units"},
           {"profiles",
            "[k, d], the centroids in the input's units, and a category's share of the cluster; not for "
            "documents, nor where rows "
            "are given length 1"},
           {"labels", "[n], each row's nearest centroid; the lowest index wins a tie"},
           {"distances", "[n], to the row's own centroid, not squared; 1 - cosine for that metric"},
           {"sizes", "[k], the rows in each cluster, whatever their weights"},
           {"inertia", "The weighted sum of squared distances, or of 1 - cosine"},
           {"iterations", "Those of the start that was kept"},
           {"history/inertia", "[iterations], the inertia after each"},
           {"restarts/inertia", "[restarts], where each start ended"},
           {"top_terms", "[k, 10], for documents: the terms that a cluster has most above the average"},
           {"features", "[d], for sparse rows: the feature that each column of the centroids stands for"},
           {"silhouette",
            "With scores, from -1 to 1, how much nearer a row is to its cluster than to the next; higher is "
            "better. Of a sample if there are over 10,000 rows"},
           {"calinski_harabasz",
            "With scores, the spread between the clusters over that within them; higher is better"},
           {"davies_bouldin", "With scores, the mean overlap of a cluster with its nearest rival; lower is better"},
           {"covariances", "[k, d, d] in float64, around each cluster's mean and divided by its size or weight"},
           {"sample/values",
            "With store_samples, up to 2000 random rows in scaled units; sample/rows and sample/labels go with them"},
           {"sample/projection",
            "With more than two columns, those rows on their first two principal axes, for the plot; beside it "
            "sample/centroid_projection and sample/variance_ratio"}},
      .outline = outline,
      .load = load,
      .illustrate = illustrate};
  return task;
}

}  // namespace quinkit::kmeans
