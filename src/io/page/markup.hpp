#pragma once

#include <string>
#include <string_view>

namespace quinkit::page {

/// Text that stays text in an element or a quoted attribute, shortened to about this many bytes.
std::string escaped(std::string_view text, std::size_t bytes = 120);

/// With about five digits, or all of a whole number's.
std::string format_short(double value);

}  // namespace quinkit::page
