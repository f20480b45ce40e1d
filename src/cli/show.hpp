#pragma once

#include "run/comparison.hpp"

namespace quinkit {

/// A readable account of a result, a checkpoint or a sweep's comparison, on stdout: each stage's answer, and with
/// `lists_results` its arrays and times.
void print_summary(const std::string& path, bool lists_results);

void print_comparison(const Comparison& comparison);

}  // namespace quinkit
