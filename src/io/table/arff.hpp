#pragma once

// Weka's ARFF: lines that declare the columns, and then rows that list all values or only those that are not zero.

#include <string>

#include "io/stream/byte_stream.hpp"

namespace quinkit {

/// The same table as CSV with a header. Each line keeps its number.
Stream arff_as_csv(Stream arff, const std::string& path);

/// Such as "@data", in lower case.
std::string arff_keyword(std::string_view trimmed_line);

/// Without any comment after it, or the blanks around it.
std::string_view arff_content(std::string_view line);

std::string arff_quoted(std::string_view text);

}  // namespace quinkit
