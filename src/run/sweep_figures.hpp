#pragma once

#include "io/page/page.hpp"
#include "run/comparison.hpp"

namespace quinkit {

/// Adds a section for each swept key, with the results against it, and one that lists the cases.
void illustrate_sweep(const Comparison& comparison, page::Page& page);

}  // namespace quinkit
