#pragma once

#include <map>

#include "run/comparison.hpp"
#include "run/run_config.hpp"

namespace quinkit {

/// From the cases' files. One that is not of today's config and inputs counts as not finished.
Comparison compare_cases(const Experiment& experiment, const std::map<Index, std::string>& errors);

}  // namespace quinkit
