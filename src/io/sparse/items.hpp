#pragma once

#include <string_view>

#include "core/row_batch.hpp"

namespace quinkit {

/// One line of a file of sets. An item that is a plain whole number is that feature, as in libsvm; any other is
/// hashed. A `separator` of ' ' stands for any blanks. With `normalizes`, items are names in normal form.
void parse_items(std::string_view line, char separator, bool normalizes, ParsedRow& row);

}  // namespace quinkit
