#pragma once

// What a file's name says of its format.

#include <string>
#include <vector>

namespace quinkit {

/// The words of the key `format`.
const std::vector<std::string>& format_names();

enum class Compression { none, gzip, zstd };

Compression compression_of(const std::string& path);

/// In lower case, without the dot and any ending of a compression.
std::string plain_extension(const std::string& path);

/// Empty if the extension does not tell.
std::string format_of_name(const std::string& path);
/// The same, but refuses the extension of a format that is not supported.
std::string guess_format(const std::string& path);

/// How a file is read: by the key `format` if that is `given`, or else by its extension. Empty if neither tells.
std::string format_of_file(const std::string& path, const std::string& given);

}  // namespace quinkit
