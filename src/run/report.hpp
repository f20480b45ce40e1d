#pragma once

#include <string>

namespace quinkit {

/// Where a report goes unless it is named.
std::string report_path(const std::string& result);

/// Only writes the page.
void save_report(const std::string& result, const std::string& destination);

/// Writes the page for a result, a checkpoint or a sweep, and returns its path. Without a `destination`, it goes
/// beside them.
std::string write_report(const std::string& result, std::string destination);

}  // namespace quinkit
