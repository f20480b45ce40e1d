#pragma once

#include <string_view>

#include "core/row_batch.hpp"

namespace quinkit {

/// Returns false for a line with no row, which is a blank one or a comment. Throws a RowFault.
bool parse_libsvm_line(std::string_view line, ParsedRow& row);

}  // namespace quinkit
