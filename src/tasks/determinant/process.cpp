#include "tasks/determinant/process.hpp"

#include "core/memory.hpp"
#include "core/text.hpp"
#include "io/source/cache.hpp"
#include "io/source/join.hpp"
#include "solvers/determinant/kernel_terms.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::determinant {
namespace {

std::optional<Settings> targets_of(const Settings& stage) {
  const Settings holder = stage.has("targets") ? stage : stage.map("matrix");
  return holder.has("targets") ? std::optional(holder.map("targets")) : std::nullopt;
}

/// A kernel matrix is seldom well enough conditioned for float32, whatever its points came in.
Element kernel_precision(const Settings& matrix) {
  return matrix.is("precision", "float32") ? element_of<float> : element_of<double>;
}

KernelTerm term_of(const Settings& keys) {
  KernelTerm term;
  if (keys.is_map("kernel")) {
    const Settings composite = keys.map("kernel");
    if (composite.has("sum") == composite.has("product")) composite.refuse_key("", "needs either 'sum' or 'product'");
    const std::string name = composite.has("sum") ? "sum" : "product";
    term.kernel = composite.has("sum") ? Covariance::sum : Covariance::product;
    for (const Node& item : composite.node().find(name)->children) {
      term.terms.push_back(term_of(Settings(item, *find_key(composite.keys(), name)->children,
                                            fmt::format("{}.{}", composite.path_of(name), term.terms.size()))));
    }
  } else {
    term.kernel = keys.choice<Covariance>("kernel");
  }
  keys.allow_only_if(term.terms.empty(), {"length_scale"}, "the terms of a sum or a product");
  keys.allow_only_if(term.kernel == Covariance::rational_quadratic, {"alpha"}, "'kernel: rational_quadratic'");
  keys.allow_only_if(term.kernel == Covariance::periodic, {"period"}, "'kernel: periodic'");
  if (!keys.reals("length_scale").empty()) term.length_scale = keys.reals("length_scale");
  term.variance = keys.optional_real("variance").value_or(term.variance);
  term.alpha = keys.optional_real("alpha").value_or(term.alpha);
  term.period = keys.optional_real("period").value_or(term.period);
  return term;
}

/// Without its views.
KernelMatrix kernel_of(const Settings& stage) {
  const Settings matrix = stage.map("matrix");
  const KernelTerm whole = term_of(matrix);
  return {.kernel = whole.kernel,
          .length_scale = whole.length_scale,
          .variance = whole.variance,
          .noise = matrix.optional_real("noise").value_or(KernelMatrix().noise),
          .single_precision = kernel_precision(matrix) == element_of<float>,
          .alpha = whole.alpha,
          .period = whole.period,
          .terms = whole.terms,
          .center = stage.truth("center")};
}

void check_columns(const Settings& stage, Index data_columns, Index target_columns) {
  blaming_keys(stage.map("matrix"), [&] { return expand_kernel(kernel_of(stage), data_columns); });
  if (target_columns != 1) {
    targets_of(stage).value_or(stage).refuse_key(
        "", fmt::format("has {} columns; choose one with 'columns'", target_columns));
  }
}

double bytes_for(const Settings& stage, const Options& options, Index points, Index queries, Index ranks, Index rank) {
  return bytes_of(tiling_of(options, points, ranks, rank, queries_in_round(points, queries)),
                  kernel_precision(stage.map("matrix")));
}

Array in_double(const Array& values) {
  if (values.element() == element_of<double>) return values;
  Array wide = Array::distributed(element_of<double>, values.shape(), values.rows());
  std::ranges::copy(as_doubles(values), wide.data<double>());
  return wide;
}

/// How to undo the scaling of a source of one column. A constant column is only shifted, so that `std` stays positive.
struct Units {
  explicit Units(const Encoding& encoding)
      : offset(encoding.mean.empty() ? 0 : encoding.mean.front()),
        factor(encoding.deviation.empty() || encoding.deviation.front() == 0 ? 1 : encoding.deviation.front()) {}

  double offset;
  double factor;
};

/// Evenly spaced rows of one column, on every rank. Collective.
Array sample_of(const Communicator& comm, const Array& column, const Encoding& encoding = {}) {
  const Index stride = divide_up(column.total_rows(), plotted_rows);
  const Units units(encoding);
  std::vector<double> mine;
  for (Index row = round_up(column.rows().begin, stride); row < column.rows().end; row += stride)
    mine.push_back(column.data<double>()[row - column.rows().begin] * units.factor + units.offset);
  const std::vector<double> all = comm.gather_all(mine);
  Array sample = Array::of(all, {std::ssize(all), 1});
  sample.column_names = encoding.encoded_columns().names;
  return sample;
}

/// A trial needs none, but the first reads them, so that a fault in them shows before the search.
bool reads_queries(const SourceContext& context, const Settings& stage) {
  return stage.has("queries") &&
         (context.trial_result.empty() || context.cache->entry_for(stage.map("queries")).version.empty());
}

}  // namespace

void check_kernel_keys(const Settings& stage, Method method) {
  const Settings matrix = stage.map("matrix");
  for (const Key& key : matrix.keys()) {
    const bool is_for_kernel = find_key(source_keys(), key.name) == nullptr;
    if (!matrix.differs(key.name) || key.name == "precision" || is_for_kernel == is_kernel(stage)) continue;
    matrix.refuse_key(key.name, is_for_kernel ? "is only for a matrix with the key 'kernel'"
                                              : "has no use beside 'kernel'; move it under 'data'");
  }
  if (is_kernel(stage) && !matrix.has("data")) matrix.refuse_key("kernel", "needs the key 'data', the points");
  if (stage.has("targets") && matrix.has("targets"))
    stage.refuse_key("targets", "is also given under 'matrix'; keep one");
  if (targets_of(stage) && (!is_kernel(stage) || method != Method::cholesky)) {
    targets_of(stage).value_or(stage).refuse_key("", "is only for a kernel matrix, with method: cholesky");
  }
  stage.allow_only_if(targets_of(stage).has_value(), {"queries", "center"}, "a kernel matrix with 'targets'");
  if (is_kernel(stage)) kernel_of(stage);
}

ArrayOutline outline_process(const OutlineContext& context, const Settings& stage, const Options& options,
                             TaskOutline& outline) {
  const Settings matrix = stage.map("matrix");
  const std::optional<Settings> targets = targets_of(stage);
  const ArrayOutline data = outline_dense(context.comm, matrix.map("data"), context.earlier);
  const Index target_columns = targets ? outline_dense(context.comm, *targets, context.earlier).shape[1] : 1;
  if (!matrix.map("data").has("categorical")) check_columns(stage, data.shape[1], target_columns);
  const ArrayOutline number{{}, element_of<double>, data.exact};
  if (targets) outline.results.insert({{"quadratic_form", number}, {"log_likelihood", number}});
  Index queries = 0;
  if (stage.has("queries")) {
    const Encoding unknown;
    const ArrayOutline points = outline_dense(context.comm, stage.map("queries"), context.earlier, {&unknown});
    ArrayOutline each = points.one_per_row(element_of<double>);
    each.rows_of = "queries";
    outline.results.insert({{"mean", each}, {"std", each}});
    outline.bytes = (points.bytes() + 2 * each.bytes()) / static_cast<double>(context.ranks);
    queries = points.shape[0];
  }
  outline.bytes += bytes_for(stage, options, data.shape[0], queries, context.ranks, 0);
  return {{data.shape[0], data.shape[0]}, kernel_precision(matrix), data.exact};
}

Process::Process(const SourceContext& context, const Settings& stage, const Options& options)
    : matrix_(kernel_of(stage)) {
  const Communicator& comm = context.comm;
  const DenseRequest request{.precision = element_of<double>};
  Dense data = read_dense(context, stage.map("matrix").map("data"), request);
  data.values = in_double(data.values);
  order_ = data.values.total_rows();
  Array targets;
  if (const std::optional<Settings> source = targets_of(stage)) {
    const Dense read = read_dense(context, *source, request);
    targets = in_double(rows_matching(comm, data, read));
    target_encoding_ = read.encoding;
  }
  check_columns(stage, data.values.width(), targets.width());
  if (reads_queries(context, stage)) {
    Dense& queries = queries_.emplace(
        read_dense(context, stage.map("queries"), {.trained = &data.encoding, .precision = element_of<double>}));
    queries.values = in_double(queries.values);
    if (data.values.width() == 1 && queries.values.width() == 1) {
      sample_ = {{"sample/points", sample_of(comm, data.values, data.encoding)},
                 {"sample/targets", sample_of(comm, targets, target_encoding_)},
                 {"sample/queries", sample_of(comm, queries.values, queries.encoding)}};
    }
    matrix_.queries = hand_over<double>(queries);
  }
  require_device_memory(comm, bytes_for(stage, options, order_, queries(), comm.size(), comm.rank()),
                        fmt::format("the kernel of {0}, a {1} x {1} matrix,", data.files.front(), order_));
  if (targets_of(stage)) matrix_.targets = hand_over<double>(targets, data);
  matrix_.points = hand_over<double>(data.values, data);
}

void Process::add_predictions(const Communicator& comm, const Result& result, Arrays& results) const {
  if (!queries_) return;
  const Units units(target_encoding_);
  for (const auto& [name, values, offset] :
       {std::tuple("mean", result.mean, units.offset), std::tuple("std", result.deviation, 0.0)}) {
    Array& array = results[name] = Array::distributed(element_of<double>, {queries()}, queries_->values.rows());
    for (Index row = 0; row < values.size(); ++row) array.data<double>()[row] = values[row] * units.factor + offset;
    array.reading = queries_->encoding.reading;
    if (queries_->keys) array.row_keys = "queries/keys";
    if (!sample_.empty()) results[std::string("sample/") + name] = sample_of(comm, array);
  }
  results.insert(sample_.begin(), sample_.end());
  queries_->save_origin(results, "queries/");
}

}  // namespace quinkit::determinant
