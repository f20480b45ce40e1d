#include "io/source/file_formats.hpp"

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"

namespace quinkit {

namespace fs = std::filesystem;

const std::vector<std::string>& format_names() {
  static const std::vector<std::string> names{"table",  "arff", "parquet", "arrow", "npy",   "npz", "hdf5",
                                              "h5ad",   "vecs", "fvecs",   "bvecs", "ivecs", "idx", "mtx",
                                              "libsvm", "sets", "text",    "jsonl", "files"};
  return names;
}

Compression compression_of(const std::string& path) {
  const std::string ending = lowercase(fs::path(path).extension().string());
  if (ending == ".gz") return Compression::gzip;
  return ending == ".zst" || ending == ".zstd" ? Compression::zstd : Compression::none;
}

std::string plain_extension(const std::string& path) {
  fs::path name = lowercase(path);
  if (compression_of(path) != Compression::none) name = name.stem();
  return name.has_extension() ? name.extension().string().substr(1) : "";
}

std::string format_of_name(const std::string& path) {
  static const TextMap formats{{"csv", "table"},    {"tsv", "table"},       {"txt", "table"},     {"data", "table"},
                               {"arff", "arff"},    {"parquet", "parquet"}, {"pq", "parquet"},    {"arrow", "arrow"},
                               {"arrows", "arrow"}, {"feather", "arrow"},   {"npy", "npy"},       {"npz", "npz"},
                               {"h5", "hdf5"},      {"hdf5", "hdf5"},       {"mat", "hdf5"},      {"h5ad", "h5ad"},
                               {"fvecs", "vecs"},   {"bvecs", "vecs"},      {"ivecs", "vecs"},    {"idx", "idx"},
                               {"mtx", "mtx"},      {"svm", "libsvm"},      {"libsvm", "libsvm"}, {"dat", "sets"},
                               {"jsonl", "jsonl"},  {"ndjson", "jsonl"},    {"json", "jsonl"}};
  if (const auto found = formats.find(plain_extension(path)); found != formats.end()) return found->second;
  const std::string name = lowercase(compression_of(path) == Compression::none ? path : fs::path(path).stem().string());
  return name.ends_with("-ubyte") ? "idx" : "";
}

std::string guess_format(const std::string& path) {
  static const TextMap unsupported{
      {"save it as CSV", "xls xlsx xlsm ods numbers"},
      {"save it as Parquet or CSV", "orc avro db sqlite duckdb rds rdata rda sav dta sas7bdat"},
      {"save it as npy or Parquet", "pkl pickle joblib pt pth safetensors tfrecord zarr"},
      {"unpack it, or pack each file with zstd or gzip", "xz bz2 lz4 zip tar tgz 7z rar"}};
  const std::string extension = plain_extension(path);
  for (const auto& [remedy, extensions] : unsupported) {
    if (std::ranges::count(split(extensions, ' '), extension) > 0)
      refuse("{}: the format .{} is not supported; {}", path, extension, remedy);
  }
  return format_of_name(path);
}

std::string format_of_file(const std::string& path, const std::string& given) {
  std::string format = given.empty() ? guess_format(path) : given;
  if (format != "vecs") return format;
  const std::string extension = plain_extension(path);
  return extension == "bvecs" || extension == "ivecs" ? extension : "fvecs";
}

}  // namespace quinkit
