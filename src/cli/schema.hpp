#pragma once

#include <string>

namespace quinkit {

/// A JSON Schema (draft 7) of a config, from the keys' declarations.
std::string config_schema();

}  // namespace quinkit
