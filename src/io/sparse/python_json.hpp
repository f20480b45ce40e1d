#pragma once

#include <string>
#include <string_view>

namespace quinkit {

/// Rewrites what Python's json writes and simdjson refuses. NaN and the infinities become null, a number of very many
/// digits becomes a text, and half a surrogate pair becomes U+FFFD. All else stays, faults included.
std::string as_standard_json(std::string_view json);

}  // namespace quinkit
