#pragma once

// How a text source was read, which a model keeps so that new rows are read alike. It holds the source's keys `key`,
// `field`, `separator`, `decimal` and `header`, whether they were given or found, and `key_position` and `text_rules`.

#include "io/store/run_file.hpp"

namespace quinkit {

/// What a stage keeps with the array `carrier`. For one of format version 1, which kept nothing, it is what the config
/// gave under `source`.
TextMap load_reading(const StoredStage& stage, const std::string& carrier, const std::string& source);

/// Between the characters and the words of the key `separator`. A space stands for any blanks.
std::string separator_name(char separator);
std::optional<char> separator_named(const std::string& name);

/// Refuses text for a result that is not UTF-8.
void check_utf8(std::string_view text, const std::function<std::string()>& place);

}  // namespace quinkit
