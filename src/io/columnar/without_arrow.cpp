// Takes the place of this folder's other files in a build that lacks Arrow.

#include "core/error.hpp"
#include "io/columnar/columnar_file.hpp"
#include "io/columnar/columnar_writer.hpp"

namespace quinkit {
namespace {

[[noreturn]] void refuse_without_arrow(const std::string& what) {
  refuse("{}: Parquet and Arrow need a build with Apache Arrow, and this one has none; see docs/building.md", what);
}

}  // namespace

std::string arrow_version() { return "none"; }

void require_arrow(const std::string& what) { refuse_without_arrow(what); }

std::shared_ptr<const ColumnarFile> open_columnar(const std::string& path, const HivePartition& /*partition*/) {
  refuse_without_arrow(path);
}

Index rewrite_columnar(const std::string& from, const HivePartition& /*partition*/, const Destination& /*to*/,
                       const RowChanges& /*changes*/) {
  refuse_without_arrow(from);
}

void join_parquet(const std::vector<std::string>& /*parts*/, const std::vector<std::string>& /*sources*/,
                  const std::string& to) {
  refuse_without_arrow(to);
}

std::unique_ptr<ParquetWriter> open_parquet_writer(const std::string& path, const RowSchema& /*schema*/,
                                                   const std::vector<AddedColumn>& /*added*/) {
  refuse_without_arrow(path);
}

}  // namespace quinkit
