#pragma once

#include <vector>

#include "io/stream/byte_stream.hpp"

namespace quinkit {

/// The names of the files in a zip archive.
std::vector<std::string> zip_members(const std::string& path);

Stream open_zip_member(const std::string& path, const std::string& member);

}  // namespace quinkit
