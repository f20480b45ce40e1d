#include "io/formats/npz.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/stream/zip_archive.hpp"

namespace quinkit {
namespace {

constexpr std::string_view ending = ".npy";

std::vector<std::string> arrays_in(const std::string& path) {
  std::vector<std::string> names;
  for (const std::string& member : zip_members(path)) {
    if (member.ends_with(ending)) names.push_back(member.substr(0, member.size() - ending.size()));
  }
  return names;
}

ByteFile member_of(const std::string& path, const std::string& name) {
  return {fmt::format("{}, array {}", path, in_quotes(name)),
          [path, member = name + std::string(ending)] { return open_zip_member(path, member); }};
}

}  // namespace

std::unique_ptr<ArrayFile> open_npz(const std::string& path, const std::string& dataset) {
  const std::vector<std::string> names = arrays_in(path);
  if (names.empty()) refuse("{}: has no arrays", path);
  if (dataset.empty() && names.size() > 1)
    refuse("{}: name one of its arrays with the key 'dataset'; {}", path, suggest("", names));
  if (!dataset.empty() && !std::ranges::contains(names, dataset))
    refuse("{}: has no array {}; {}", path, in_quotes(dataset), suggest(dataset, names));
  return open_npy(member_of(path, dataset.empty() ? names.front() : dataset));
}

std::optional<CompressedMatrix> open_scipy_matrix(const std::string& path) {
  using Layout = CompressedMatrix::Layout;
  const std::vector<std::string> names = arrays_in(path);
  const auto has = [&](const char* name) { return std::ranges::contains(names, name); };
  if (!has("format") || !has("shape") || !has("data")) return std::nullopt;
  std::string format = member_of(path, "format").read_some(0, 4096);
  std::erase(format, '\0');  // NumPy's text has four bytes a letter
  format.erase(0, format.rfind('\n') + 1);
  const bool has_coordinates = format == "coo";
  if (format != "csr" && format != "csc" && !has_coordinates)
    refuse("{}: SciPy's format {} is not supported; convert the matrix with .tocsr()", path, in_quotes(format));
  const std::unique_ptr<ArrayFile> extents = open_npz(path, "shape");
  if (extents->shape != Shape{2} || extents->scalar.kind != 'i')
    refuse("{}: its sparse array must have two axes", path);
  const std::vector<double> shape = read_numbers(*extents, {0, 2});
  if (std::max(std::abs(shape[0]), std::abs(shape[1])) > 0x1p53) refuse("{}: its shape is too large", path);
  return CompressedMatrix{path,
                          has_coordinates   ? Layout::coordinates
                          : format == "csr" ? Layout::by_rows
                                            : Layout::by_columns,
                          static_cast<Index>(shape[0]),
                          static_cast<Index>(shape[1]),
                          open_npz(path, "data"),
                          open_npz(path, has_coordinates ? "col" : "indices"),
                          open_npz(path, has_coordinates ? "row" : "indptr")};
}

}  // namespace quinkit
