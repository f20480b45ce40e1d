#pragma once

#include <string>
#include <vector>

#include "core/array.hpp"
#include "io/source/columns.hpp"
#include "io/store/run_file.hpp"

namespace quinkit {

/// How an input's columns became numbers. A model keeps it, so that new rows are treated as its training rows were.
struct Encoding {
  /// The input's columns that were used.
  Columns columns;
  /// For each of those, its sorted categories, or none if it holds numbers. Empty if no column has any.
  std::vector<std::vector<std::string>> categories;
  /// The rest is by encoded column. What replaces a missing value; empty if one is an error.
  std::vector<double> fill;
  /// For `scale: standard` and `numbers`. A constant column has deviation 0, and one that is left alone has 0 and 1.
  std::vector<double> mean;
  std::vector<double> deviation;
  bool unit_rows = false;
  /// How a table's text was read, as reading.hpp describes.
  TextMap reading;

  /// With a column named "colour=red" for each category.
  Columns encoded_columns() const;
  std::string scale_name() const;
  /// Those of the encoded columns that stand for a category.
  std::vector<Index> one_hot_columns() const;

  /// Adds arrays under "encoding/", and none for plain numbers that were taken as they are. `carrier` names the result
  /// that has the model's columns.
  void save(Arrays& results, const std::string& carrier) const;
  /// `encoded` describes the columns of the model that `stage` holds, and `source` is the key that it read them from.
  static Encoding load(const StoredStage& stage, const std::string& carrier, const std::string& source,
                       const Columns& encoded);
};

}  // namespace quinkit
