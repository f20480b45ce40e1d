#pragma once

// Which columns of a table a fit's two expressions use. The others are not read, so they may hold anything.

#include "io/source/dense.hpp"
#include "solvers/evolve/program.hpp"

namespace quinkit::evolve {

/// Refuses a faulty expression, pointing at the fault.
Program compile_key(const Settings& settings, const char* key, const std::string& text,
                    const std::vector<std::string>& variables);

class FitColumns {
 public:
  FitColumns(Settings objective, std::vector<std::string> parameters);

  /// For the key `data`. It refers to this object.
  DenseRequest request() const;

  /// Of the columns that were read. Without a header, they are c0, c1 and so on, as the table has them.
  std::vector<std::string> names_of(const Columns& read) const;
  /// Its variables are the parameters and then these columns.
  Program compile_model(const std::vector<std::string>& columns) const;
  Program compile_target(const std::vector<std::string>& columns) const;

 private:
  std::vector<Index> used_among(const Columns& columns) const;
  bool narrows() const;

  Settings objective_;
  std::vector<std::string> parameters_;
  std::vector<std::string> model_names_;
  std::vector<std::string> target_names_;
};

}  // namespace quinkit::evolve
