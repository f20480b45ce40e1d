// From a caller's arguments to a problem.

#include <numeric>

#include "core/device_input.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "solvers/kmeans/options.hpp"
#include "solvers/kmeans/problem.hpp"
#include "solvers/kmeans/sparse/storage.hpp"
#include "solvers/kmeans/streamed.hpp"

namespace quinkit::kmeans {
namespace {

constexpr const char* no_direction = "is all zeros, so it has no direction for metric: cosine; remove it";

/// Greedy k-means++ reads all rows once for each centroid, which is only worth it for small problems.
Init automatic_init(Index rows, Index clusters) {
  return clusters <= 256 && static_cast<double>(rows) * static_cast<double>(clusters) <= 1e7 ? Init::plus_plus
                                                                                             : Init::parallel;
}

template <class T>
void check_model(const Model<T>& model) {
  if (model.k < 1 || std::ssize(model.centroids) != model.k * model.columns)
    refuse("the model must have k times columns values");
  if (!std::ranges::all_of(model.centroids, [](T value) { return std::isfinite(value); }))
    refuse("a given centroid has a value that is NaN or infinite; mend it");
  if (!model.features.empty() &&
      (std::ssize(model.features) != model.columns ||
       std::ranges::adjacent_find(model.features, std::greater_equal()) != model.features.end()))
    refuse("the model must have a feature for each column, in ascending order");
}

/// Settles the options and the given centroids first, and then takes the rows.
template <class T>
class Intake {
 public:
  Intake(const Context& context, const Options& options)
      : comm_(Access::comm(context)), region_(comm_, "quinkit::kmeans::start"), options_(options) {
    options.check();
  }

  const Communicator& comm() const { return comm_; }

  void train(const Input& rows, std::vector<T> initial, const std::string& name, Index initial_rows) {
    if (options_.k == 0) options_.k = initial_rows;
    if (initial_rows > 0 && std::exchange(options_.restarts, 1) > 1)
      comm_.warn("restarts from one given start would all be alike, so only one is run");
    given_ = Given<T>{std::move(initial), name};
    k_range.check(options_.k);
    check_cluster_count(options_.k, rows.total_rows(), options_.fit_rows);
    if (options_.fit_rows >= rows.total_rows()) options_.fit_rows = 0;
    if (options_.init == Init::automatic)
      options_.init = automatic_init(options_.fit_rows > 0 ? options_.fit_rows : rows.total_rows(), options_.k);
  }

  void train_on_dense(const Input& rows, OptionalView<T> initial) {
    rows.require_values();
    if (!initial) return train(rows, {}, "", 0);
    Input centroids(comm_, std::move(*initial), "the initial centroids");
    check_start(centroids.total_rows(), centroids.columns(), rows.columns());
    centroids.require_finite(comm_);
    train(rows, centroids.take_all<T>(comm_), centroids.name(), centroids.total_rows());
  }

  void check_start(Index rows, Index columns, Index wanted_columns) const {
    kmeans::check_start({rows, columns}, {options_.k == 0 ? rows : options_.k, wanted_columns});
  }

  void predict(const Model<T>& model) {
    check_model(model);
    options_.k = model.k;
    options_.metric = model.metric;
    options_.fit_rows = 0;
    given_ = Given<T>{model.centroids, "the model", model};
  }

  void predict_for_dense(const Input& rows, const Model<T>& model) {
    rows.require_values();
    predict(model);
    if (!model.features.empty()) refuse("{}: are dense, and the model is of sparse rows", rows.name());
    if (rows.columns() != model.columns)
      refuse("{}: has {}, but the model has {}", rows.name(), counted(rows.columns(), "column"), model.columns);
  }

  Solver<Result<T>> take(Input input, OptionalView<T> weights) {
    input.require_finite(comm_);
    const auto values = std::make_shared<DeviceArray<T>>(to_device<T>(comm_, input, is_cosine()));
    const Points<T> points{Matrix<T>(values->data(), input.mine().size(), input.columns())};
    if (is_cosine()) {
      comm_.together([&] {
        const Index zero = make_rows_unit(points.values);
        if (zero < points.rows()) refuse("{}: {}", input.row_name(input.mine().begin + zero), no_direction);
      });
    }
    return solve(pose(input, Rows<T>(comm_, points, values), std::move(weights)));
  }

  Solver<Result<T>> take(const Input& input, StreamedRows rows, OptionalView<T> weights) {
    std::function<void(Index)> refuse_zero;
    if (is_cosine()) {
      refuse_zero = [input](Index row) { refuse("{}: {}", input.row_name(input.mine().begin + row), no_direction); };
    }
    const BlockPlan plan =
        plan_blocks(options_, size_of(rows.stream), rows.bytes, !given_.model && options_.fit_rows == 0);
    std::shared_ptr<Blocks<T>> blocks;
    comm_.together([&] { blocks = std::make_shared<Blocks<T>>(std::move(rows.stream), plan, refuse_zero); });
    return solve(pose(input, Rows<T>(comm_, blocks), std::move(weights)));
  }

  /// `centroids` are the given ones, if any.
  Solver<Result<T>> take(SparseInput input, const Model<T>* centroids, OptionalView<T> weights) {
    if (options_.covariances) throw OptionError("covariances", "is not for sparse rows; remove it");
    options_.sample = 0;
    std::vector<std::uint64_t> own = centroids != nullptr ? centroids->features : std::vector<std::uint64_t>();
    if (centroids != nullptr && own.empty()) {
      own.resize(centroids->columns);
      std::iota(own.begin(), own.end(), 0);
    }
    std::vector<std::uint64_t> features = own;
    const auto storage = std::make_shared<sparse::Storage<T>>(comm_, input, options_.metric, features);
    if (features.empty()) refuse("{}: no row has any feature", input.rows.name());
    check_centroid_size(options_.k, std::ssize(features));
    spread_given(own, features);
    Problem<T> problem = pose(input.rows, Rows<T>(comm_, storage->points(), storage), std::move(weights));
    problem.features = std::move(features);
    if (is_cosine()) leave_out_empty_rows(input.sizes, problem);
    return solve(std::move(problem));
  }

 private:
  bool is_cosine() const { return options_.metric == Metric::cosine; }

  void spread_given(const std::vector<std::uint64_t>& from, const std::vector<std::uint64_t>& to) {
    if (from.empty() || from.size() == to.size()) return;
    std::vector<T> values(options_.k * to.size());
    for (std::size_t column = 0, place = 0; column < from.size(); ++column) {
      while (to[place] != from[column]) ++place;
      for (Index row = 0; row < options_.k; ++row)
        values[row * to.size() + place] = given_.values[row * from.size() + column];
    }
    given_.values = std::move(values);
  }

  void leave_out_empty_rows(const std::vector<Index>& sizes, Problem<T>& problem) const {
    const Index empty = comm_.total(std::ranges::count(sizes, 0));
    if (empty == 0) return;
    comm_.warn(fmt::format("{}: {} no features, and so no direction; such a row is labelled, but moves no centroid",
                           problem.input.name(), counted(empty, "row") + (empty == 1 ? " has" : " have")));
    const Points<T>& points = problem.rows.points();
    std::vector<T> weights = points.weighted ? download(points.weights) : std::vector<T>(sizes.size(), 1);
    for (std::size_t row = 0; row < sizes.size(); ++row) weights[row] = sizes[row] == 0 ? 0 : weights[row];
    problem.rows.set_weights(upload(weights));
  }

  Problem<T> pose(const Input& input, Rows<T> rows, OptionalView<T> weights) {
    if (is_cosine() && !given_.values.empty() && !given_.model) {
      const Matrix<T> centroids = upload(given_.values.data(), options_.k, rows.points().columns());
      if (const Index zero = make_rows_unit(centroids); zero < options_.k)
        refuse("{}, row {}: {}", given_.name, zero, no_direction);
      given_.values = download(centroids);
    }
    Problem<T> problem{input, std::move(rows), options_, std::move(given_)};
    if (!weights) return problem;
    Input given(comm_, std::move(*weights), "the weights");
    given.require_beside(input, 1);
    given.require_finite(comm_);
    problem.weights_name = given.name();
    problem.weights = to_device<T>(comm_, given, false);
    problem.rows.set_weights(Vector<T>(problem.weights.data(), problem.weights.size()));
    return problem;
  }

  const Communicator& comm_;
  Region region_;
  Options options_;
  Given<T> given_;
};

/// It has the stream's shape and names; nothing reads its values.
template <class T>
Input input_for(const Communicator& comm, const StreamedRows& rows) {
  static constexpr T unread = 0;
  View<T> view(&unread, rows.stream.rows, rows.stream.columns);
  view.names = rows.names;
  return Input(comm, view, "the rows");
}

}  // namespace

template <class T>
Solver<Result<T>> start(const Context& context, View<T> rows, const Options& options, OptionalView<T> weights,
                        OptionalView<T> initial) {
  Intake<T> intake(context, options);
  Input input(intake.comm(), std::move(rows), "the rows");
  intake.train_on_dense(input, std::move(initial));
  return intake.take(std::move(input), std::move(weights));
}

template <class T>
Solver<Result<T>> start_prediction(const Context& context, View<T> rows, const Model<T>& model, const Options& options,
                                   OptionalView<T> weights) {
  Intake<T> intake(context, options);
  Input input(intake.comm(), std::move(rows), "the rows");
  intake.predict_for_dense(input, model);
  return intake.take(std::move(input), std::move(weights));
}

template <class T>
Solver<Result<T>> start(const Context& context, StreamedRows rows, const Options& options, OptionalView<T> weights,
                        OptionalView<T> initial) {
  Intake<T> intake(context, options);
  const Input input = input_for<T>(intake.comm(), rows);
  intake.train_on_dense(input, std::move(initial));
  return intake.take(input, std::move(rows), std::move(weights));
}

template <class T>
Solver<Result<T>> start_prediction(const Context& context, StreamedRows rows, const Model<T>& model,
                                   const Options& options, OptionalView<T> weights) {
  Intake<T> intake(context, options);
  const Input input = input_for<T>(intake.comm(), rows);
  intake.predict_for_dense(input, model);
  return intake.take(input, std::move(rows), std::move(weights));
}

template <class T>
Solver<Result<T>> start(const Context& context, SparseRows rows, const Options& options, OptionalView<T> weights,
                        const std::optional<Model<std::type_identity_t<T>>>& initial) {
  Intake<T> intake(context, options);
  SparseInput input(intake.comm(), std::move(rows), "the rows");
  if (initial) {
    check_model(*initial);
    intake.check_start(initial->k, initial->columns, initial->columns);
    intake.train(input.rows, initial->centroids, "the initial centroids", initial->k);
  } else {
    intake.train(input.rows, {}, "", 0);
  }
  return intake.take(std::move(input), initial ? &*initial : nullptr, std::move(weights));
}

template <class T>
Solver<Result<T>> start_prediction(const Context& context, SparseRows rows, const Model<T>& model,
                                   const Options& options, OptionalView<T> weights) {
  Intake<T> intake(context, options);
  SparseInput input(intake.comm(), std::move(rows), "the rows");
  intake.predict(model);
  return intake.take(std::move(input), &model, std::move(weights));
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define QUINKIT_INSTANTIATE(T)                                                                                         \
  template Solver<Result<T>> start(const Context&, View<T>, const Options&, OptionalView<T>, OptionalView<T>);         \
  template Solver<Result<T>> start<T>(const Context&, StreamedRows, const Options&, OptionalView<T>, OptionalView<T>); \
  template Solver<Result<T>> start<T>(const Context&, SparseRows, const Options&, OptionalView<T>,                     \
                                      const std::optional<Model<T>>&);                                                 \
  template Solver<Result<T>> start_prediction(const Context&, View<T>, const Model<T>&, const Options&,                \
                                              OptionalView<T>);                                                        \
  template Solver<Result<T>> start_prediction(const Context&, StreamedRows, const Model<T>&, const Options&,           \
                                              OptionalView<T>);                                                        \
  template Solver<Result<T>> start_prediction(const Context&, SparseRows, const Model<T>&, const Options&,             \
                                              OptionalView<T>);
// NOLINTEND(bugprone-macro-parentheses)
QUINKIT_INSTANTIATE(float)
QUINKIT_INSTANTIATE(double)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::kmeans
