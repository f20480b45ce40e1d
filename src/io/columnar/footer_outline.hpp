#pragma once

#include <string_view>

#include "core/partition.hpp"

namespace quinkit {

/// What a Parquet footer says, as far as it can be read. Arrow builds the schema by recursion without a limit, and
/// takes kilobytes for each row group, so a small file could overflow the stack or the memory before Arrow could be
/// asked.
struct FooterOutline {
  Index schema_depth = 0;
  Index row_groups = 0;
};

FooterOutline outline_footer(std::string_view footer);

}  // namespace quinkit
