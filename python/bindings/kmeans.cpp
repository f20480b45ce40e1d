#include <quinkit/kmeans.hpp>

#include "bindings.hpp"

namespace quinkit::python {
namespace {

/// `centroids` is their values [k, columns], and for sparse rows the feature of each column.
template <class T>
kmeans::Model<T> model_of(const nb::tuple& centroids, const kmeans::Options& options) {
  kmeans::Model<T> model{options.metric, options.k, 0, to_vector<T>(centroids[0]),
                         to_vector<std::uint64_t>(centroids[1])};
  model.columns = std::ssize(model.centroids) / model.k;
  return model;
}

template <class T>
nb::dict to_dict(kmeans::Result<T> result) {
  nb::dict found;
  found["centroids"] = to_numpy(std::move(result.model.centroids));
  found["features"] = to_numpy(std::move(result.model.features));
  found["labels"] = to_numpy(result.labels);
  found["inertia"] = result.inertia;
  found["iterations"] = result.history.size();
  return found;
}

template <class T>
kmeans::Result<T> solve(Call& call, const Rows& rows, const kmeans::Options& options, const OptionalView<T>& weights,
                        const std::optional<kmeans::Model<T>>& given, bool trains) {
  const auto on = [&]<class Data>(const Data& data) {
    return call.run([&](const Context& context) {
      if (!trains) return call.finish(kmeans::start_prediction(context, data, given.value(), options, weights));
      if constexpr (std::is_same_v<Data, SparseRows>) {
        return call.finish(kmeans::start<T>(context, data, options, weights, given));
      } else {
        OptionalView<T> initial;
        if (given) {
          // Every rank has them all, and the ranks' rows follow each other.
          initial.emplace(given->centroids.data(), context.rank() == 0 ? given->k : 0, given->columns);
          initial->names.whole = "init";
        }
        return call.finish(kmeans::start<T>(context, data, options, weights, initial));
      }
    });
  };
  return is_sparse(rows) ? on(sparse_rows_of<T>(call, rows)) : on(view_of<T>(call, std::get<0>(rows), "X"));
}

nb::object cluster(Call& call, const Rows& rows, const std::optional<Tensor>& weights,
                   const std::optional<nb::tuple>& centroids, const nb::dict& given) {
  kmeans::Options options{.k = option<Index>(given, "k"), .metric = choice<kmeans::Metric>(given, "metric")};
  const bool trains = given.contains("init");
  if (trains) {
    options.init = choice<kmeans::Init>(given, "init");
    options.restarts = option<Index>(given, "restarts");
    options.max_iterations = option<Index>(given, "max_iterations");
    options.tolerance = option<double>(given, "tolerance");
    options.seed = option<std::uint64_t>(given, "seed");
  }
  return with_real(std::get<0>(rows), [&]<class T>(T /*zero*/) {
    const auto model = centroids ? std::optional(model_of<T>(*centroids, options)) : std::nullopt;
    return to_dict(solve<T>(call, rows, options, view_of<T>(call, weights, "sample_weight"), model, trains));
  });
}

}  // namespace

void bind_kmeans(nb::module_& module) {
  module.def("kmeans", cluster, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
}

}  // namespace quinkit::python
