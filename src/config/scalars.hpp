#pragma once

// The one place where a config's text becomes a value. Each gives nothing for text that is not of its kind.

#include <optional>
#include <string_view>

#include "core/partition.hpp"

namespace quinkit {

/// Finite and decimal; underscores may group digits.
std::optional<double> parse_real(std::string_view text);
/// Also takes "1e6" and "5.0". A leading zero does not mean octal.
std::optional<Index> parse_integer(std::string_view text);
/// true, yes or on, and their opposites, in any letter case.
std::optional<bool> parse_truth(std::string_view text);
/// Seconds, from "90s", "10m", "1h30m", "2d", a bare number of seconds, or Slurm's "MM:SS", "H:MM:SS", "D-H:MM:SS".
std::optional<double> parse_duration(std::string_view text);

/// "500MB" or "4 GiB", or Slurm's "4G", which is 4 GiB. A number alone could be bytes or Slurm's megabytes.
std::optional<Index> parse_size(std::string_view text);

}  // namespace quinkit
