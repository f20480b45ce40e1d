#pragma once

#include <string>

namespace quinkit {

/// The keys of a task, of "config" or of "sources"; all of them in Markdown for "reference", or as a JSON Schema for
/// "schema"; or the list of topics.
std::string help_on(const std::string& topic);

}  // namespace quinkit
