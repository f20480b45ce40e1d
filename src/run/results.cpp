#include "run/results.hpp"

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"
#include "run/sweep.hpp"

namespace quinkit {

std::string locate_result(const std::string& path) {
  if (std::filesystem::exists(path)) return path;
  if (std::filesystem::exists(checkpoint_path(path)))
    refuse("{}: its run is not finished; run the config again, or name {} for the stages that are", path,
           checkpoint_path(path));
  if (!std::filesystem::exists(comparison_path(path))) refuse("{}: there is no such file", path);
  return comparison_path(path);
}

std::string describe_traffic(const Traffic& traffic) {
  return fmt::format("MPI {} for {} in {}", format_seconds(traffic.seconds),
                     format_bytes(static_cast<double>(traffic.bytes)), counted(traffic.messages, "message"));
}

bool is_internal(const std::string& result) {
  return std::ranges::any_of(split(result, '/'), [](const std::string& part) {
    return part == "state" || part == "sample" || part == "encoding" || part == "model" || part == "output";
  });
}

}  // namespace quinkit
