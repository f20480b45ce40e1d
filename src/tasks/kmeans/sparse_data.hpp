#pragma once

// A stage's sparse rows, and how their features came about.

#include <quinkit/kmeans.hpp>

#include "io/source/documents.hpp"
#include "io/store/run_file.hpp"

namespace quinkit::kmeans {

/// A model keeps it, so that new rows are treated as its training rows were.
struct FeatureEncoding {
  static bool is_in(const StoredStage& stage) { return stage.has("features"); }
  static FeatureEncoding load(const StoredStage& stage);
  /// Takes up more features, in ascending order.
  void add(const std::vector<std::uint64_t>& more);
  /// Adds to the results, which have the centroids.
  void save(Arrays& results) const;

  /// What a feature is: one of "columns", "libsvm indices", "items" and "shingles".
  std::string kind;
  /// One for each column of the centroids, ascending; and their names, if they have any.
  std::vector<std::uint64_t> features;
  std::vector<std::string> names;
  /// For `tfidf`: a weight for each, and last one for all others.
  std::vector<double> weights;
  /// Whether all other features are dropped.
  bool is_closed = false;
  /// How many columns a matrix has.
  Index width = 0;
  std::optional<Shingling> shingling;
  TextMap reading;
};

struct SparseData {
  Sparse rows;
  FeatureEncoding encoding;
  /// How many features the solver will meet, and how many entries this rank has.
  Index features = 0;
  Index entries = 0;
  /// What a dense row's columns stand for, if they are not the encoding's features.
  Range columns;
  /// For documents.
  std::shared_ptr<const DocumentReader> documents;

  Element precision() const { return rows.values.value().element(); }
  /// The features of a start with so many columns, or none if there are not so many.
  std::vector<std::uint64_t> features_of_start(Index width) const;
  /// Such a start as a model, without its columns of zeros. The encoding gets the features that only it has.
  template <class T>
  Model<T> start_of(std::vector<T> centroids, Index width);
};

/// Whether a source is read as sparse rows. `model` is set if it is to be labelled by one of those. Collective.
bool is_sparse(const Communicator& comm, const Settings& source, const FeatureEncoding* model);

/// `precision` is the model's. Collective.
SparseData read_sparse_data(const SourceContext& context, const Settings& source, const FeatureEncoding* model,
                            std::optional<Element> precision);

/// A model's centroids with a column for each of the encoding's features, which are no fewer than its own.
template <class T>
Array centroids_in(const FeatureEncoding& encoding, const Model<T>& model);

}  // namespace quinkit::kmeans
