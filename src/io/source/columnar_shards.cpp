#include "io/source/columnar_shards.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/threads.hpp"
#include "io/source/columns.hpp"
#include "io/take_turns.hpp"

namespace quinkit {
namespace {

std::vector<std::string> names_in(const ColumnarFile& file) {
  std::vector<std::string> names(file.fields.size());
  std::ranges::transform(file.fields, names.begin(), &ColumnarField::name);
  return names;
}

}  // namespace

ColumnarShards::ColumnarShards(const Communicator& comm, const Source& source)
    : source_(source), offsets_(source.paths.size() + 1) {
  std::vector<std::shared_ptr<const ColumnarFile>> opened(source.paths.size());
  const auto open_all = [&](const std::vector<Index>& shards) {
    comm.together([&] {
      for_each_block("quinkit::read_footers", std::ssize(shards), 1, [&](Range block, int) {
        const Index shard = shards[block.begin];
        if (!opened[shard]) opened[shard] = open_columnar(source.paths[shard], source.get_partition(shard));
      });
    });
  };
  std::vector<Index> shards(comm.my_share(std::ssize(opened)).size());
  std::ranges::iota(shards, comm.my_share(std::ssize(opened)).begin);
  open_all(shards);
  for (const Index shard : shards) offsets_[shard + 1] = opened[shard]->rows();
  comm.sum(offsets_);
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  if (offsets_.back() == 0) refuse("{}: has no rows", source.label());

  mine_ = comm.my_share(offsets_.back());
  first_ = std::ranges::upper_bound(offsets_, 0) - offsets_.begin() - 1;
  shards = {first_};
  for (Index shard = first_ + 1; shard < std::ssize(opened); ++shard) {
    if (overlap(mine_, {offsets_[shard], offsets_[shard + 1]}).size() > 0) shards.push_back(shard);
  }
  open_all(shards);
  for (const Index shard : shards) files_[shard] = opened[shard];
}

void ColumnarShards::for_each_piece(const std::function<std::vector<Index>(Index)>& wanted, bool whole_rows,
                                    const std::function<void(const Piece&, int)>& visit) const {
  struct Part {
    Index shard;
    Range rows;
    Range fields;
  };
  std::vector<Part> parts;
  std::map<Index, std::vector<Index>> fields;
  for (const auto& [shard, file] : files_) {
    const Index count = std::ssize(fields[shard] = wanted(shard));
    const Index band = whole_rows ? count : std::max<Index>(16, round_up(count / 32, 16));  // whole cache lines
    const Range own{mine_.begin - offsets_[shard], mine_.end - offsets_[shard]};
    for (std::size_t run = 0; run + 1 < file->starts.size(); ++run) {
      const Range rows = overlap(own, {file->starts[run], file->starts[run + 1]});
      for (Index first = 0; rows.size() > 0 && first < count; first += band)
        parts.push_back({shard, rows, {first, std::min(count, first + band)}});
    }
  }
  take_turns("quinkit::read_columns", std::ssize(parts), [&](Index number) -> NextPiece {
    const Part& part = parts[number];
    const auto all = fields.at(part.shard).begin();
    return [&, next = files_.at(part.shard)->read(part.rows, {all + part.fields.begin, all + part.fields.end})]()
               -> PieceWork {
      std::optional<ColumnarBatch> batch = next();
      if (!batch) return nullptr;
      return [&, own = std::move(*batch)](int thread) {
        visit({part.shard, part.fields, own, offsets_[part.shard] + own.rows.begin - mine_.begin}, thread);
      };
    };
  });
}

std::string ColumnarShards::place_of(const Piece& piece, Index row, const std::string& column) const {
  return place_in(source_.paths[piece.shard], piece.batch.rows.begin + row, column);
}

std::string place_in(const std::string& path, Index row, const std::string& column) {
  return fmt::format("{}, row {}, column {}", path, row, in_quotes(column));
}

std::string ColumnarShards::name_in(const ColumnarField& field, const FieldValues& values, Index at) {
  if (values.is_null(at)) return "";
  if (field.kind == ColumnarField::Kind::text) return std::string(values.texts[at]);
  if (values.spell_exactly && std::abs(reinterpret_cast<const double*>(values.numbers)[at]) >= 1e15)
    return values.spell_exactly(at);
  const std::string number = spell_value(values.numbers + at * field.scalar.bytes, field.scalar);
  return number.ends_with("nan") ? "" : number;
}

std::optional<Index> find_field(const ColumnarFile& file, const std::string& name) {
  const std::vector<Index> found = columns_named(names_in(file), name);
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

Index require_field(const Source& source, const char* key, Index shard, const ColumnarFile& file,
                    const std::string& name) {
  if (const std::optional<Index> found = find_field(file, name)) return *found;
  source.settings.refuse_key(key, fmt::format("{} has no single column {}; {}", source.paths[shard], in_quotes(name),
                                              suggest(name, names_in(file))));
}

}  // namespace quinkit
