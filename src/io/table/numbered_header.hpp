#pragma once

// Headers whose names are numbers: years, wavelengths, or the 0, 1, 2 of pandas' unnamed columns.

#include "io/table/dialect.hpp"

namespace quinkit {

enum class Likelihood { unlikely, possible, likely };

/// Whether a table's first line names the columns of the `rows` below it. All have a cell for each of `holds_numbers`.
Likelihood judge_numbered_header(const SampleLine& first, const std::vector<const SampleLine*>& rows,
                                 const std::vector<bool>& holds_numbers);

}  // namespace quinkit
