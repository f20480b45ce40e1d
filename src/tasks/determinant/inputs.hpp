#pragma once

// From a stage's settings to options and a matrix.

#include <variant>

#include "tasks/determinant/entry_file.hpp"
#include "tasks/determinant/process.hpp"
#include "tasks/determinant/task.hpp"

namespace quinkit::determinant {

/// A file of single entries is read straight into tiles.
struct Tiles {
  std::string label;
  Tiling tiling;
  Array values;
};

struct Inputs {
  Options options;
  Element element;
  Index order = 0;
  /// Dense is one matrix, or a batch with a matrix in each row.
  std::variant<Dense, Process, Tiles, EntryList> matrix;
  /// What a rank may use, if the config says.
  std::optional<Index> memory;
};

/// Collective.
Inputs read_inputs(const SourceContext& context, const Settings& stage);

/// Signs and determinants are stored in double precision, whatever they were computed in.
inline Element answer_element(Element element) {
  return element.kind == Element::Kind::complex ? element_of<double>.as_complex() : element_of<double>;
}

}  // namespace quinkit::determinant
