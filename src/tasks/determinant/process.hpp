#pragma once

// A Gaussian process: from a stage's settings to its kernel matrix, and from its predictions to results.

#include "solvers/determinant/options.hpp"
#include "tasks/task.hpp"

namespace quinkit::determinant {

inline bool is_kernel(const Settings& stage) { return stage.map("matrix").has("kernel"); }

/// Refuses the keys of a kernel where there is none, and those that do not go with one.
void check_kernel_keys(const Settings& stage, Method method);

/// Adds its results, and gives the matrix's outline. Collective.
ArrayOutline outline_process(const OutlineContext& context, const Settings& stage, const Options& options,
                             TaskOutline& outline);

class Process {
 public:
  /// Reads the inputs. Collective.
  Process(const SourceContext& context, const Settings& stage, const Options& options);

  Index order() const { return order_; }
  Element element() const { return matrix_.single_precision ? element_of<float> : element_of<double>; }
  /// Once.
  KernelMatrix take_matrix() { return std::move(matrix_); }
  /// 0 unless it predicts.
  Index queries() const { return queries_ ? queries_->values.total_rows() : 0; }
  /// Collective.
  void add_predictions(const Communicator& comm, const Result& result, Arrays& results) const;

 private:
  KernelMatrix matrix_;
  Index order_ = 0;
  /// Without values.
  std::optional<Dense> queries_;
  Encoding target_encoding_;
  /// For the figure of a process over one column.
  Arrays sample_;
};

}  // namespace quinkit::determinant
