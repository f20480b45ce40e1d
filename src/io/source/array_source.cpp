#include "core/runtime.hpp"
#include "core/upload_ring.hpp"
#include "io/source/array_shards.hpp"
#include "io/source/readers.hpp"
#include "io/source/row_sink.hpp"

namespace quinkit {
namespace {

/// Returns false if the values must first be in the host's memory, where one that is not finite can also be named.
bool read_to_gpu(const Communicator& comm, const std::vector<DirectFile>& files, const Holding& holding, Dense& dense,
                 KnownHashes& hashes) {
  const Index bytes =
      checked_bytes(files.front().path, {holding.mine.size(), holding.shape[1]}, holding.precision.bytes);
  // A solver may need them twice for a moment, as when a matrix is dealt into tiles.
  if (comm.any(bytes == 0 || 2.1 * static_cast<double>(bytes) > free_gpu_bytes())) return false;
  comm.together(
      [&] { dense.values = Array::over(allocate_on_gpu(bytes), holding.precision, holding.shape, holding.mine); });
  dense.is_checked = read_directly(comm, files, dense.values, ReadTo::gpu, hashes);
  if (dense.is_checked) dense.memory = Memory::device;
  return dense.is_checked;
}

void stream_from_files(const Communicator& comm, const ArrayShards& shards, const Holding& holding, Dense& dense,
                       KnownHashes& hashes) {
  std::vector<PlainShard> plain;
  comm.together([&] { plain = shards.plain_shards(holding.mine); });
  const bool converts = comm.any(std::ranges::any_of(
      plain, [](const PlainShard& shard) { return !shard.places.empty() || shard.scalar.swapped; }));
  RowStream& stream = dense.stream.emplace(
      RowStream{converts ? Stored::wide : holding.stored, holding.precision, holding.mine.size(), holding.shape[1]});
  comm.together([&] { read_plain_rows(std::move(plain), stream); });
  dense.values = holding.shape_only();
  dense.is_checked = holding.stored_element().kind == Element::Kind::integer;
  if (const std::vector<DirectFile> direct = shards.direct_files(holding.stored); !direct.empty()) {
    dense.is_checked =
        read_directly(comm, direct, Array::over(nullptr, holding.stored_element(), holding.shape, holding.mine),
                      ReadTo::nowhere, hashes);
  }
}

void convert_into(const ArrayShards& shards, const Holding& holding, RowSink& sink) {
  const Range mine = holding.mine;
  const Index at_once =
      sink.is_in_place() ? mine.size() : divide_up(4 * block_bytes, holding.shape[1] * holding.precision.bytes);
  with_real(holding.precision, [&](auto zero) {
    for (Index first = 0; first < mine.size(); first += at_once) {
      const Range rows{first, std::min(mine.size(), first + at_once)};
      shards.read({mine.begin + rows.begin, mine.begin + rows.end}, sink.place_of<decltype(zero)>(rows, 0));
    }
  });
}

std::vector<std::string> paths_of(const SourceContext& context, const Source& source) {
  return source.kind == Source::Kind::earlier_stage ? std::vector{context.earlier_stage(source.stage).file}
                                                    : source.paths;
}

}  // namespace

ArrayOutline outline_array_source(const Communicator& comm, const Source& source, const DenseRequest& request) {
  const ArrayShards shards(comm, source, source.paths, {.matrices = request.matrices, .narrowing = request.narrowing});
  const Element precision = shards.precision();
  return {.shape = shards.shape(),
          .element = shards.is_complex() ? precision.as_complex() : precision,
          .stored = shards.stored(),
          .is_plain = shards.is_plain()};
}

std::vector<std::string> read_array_texts(const SourceContext& context, const Source& source, RowOrigin& origin) {
  const ArrayShards shards(context.comm, source, paths_of(context, source), {});
  check_one_column(source, shards.columns().count);
  origin.offsets = shards.offsets();
  const Range mine = context.comm.my_share(origin.offsets.back());
  std::vector<std::string> texts;
  context.comm.together([&] { texts = shards.read_texts(mine); });
  origin.keys = shards.read_keys(context.comm, mine);
  return texts;
}

Dense read_array_source(const SourceContext& context, const Source& source, const DenseRequest& request) {
  const Communicator& comm = context.comm;
  const bool is_earlier = source.kind == Source::Kind::earlier_stage;
  const ArrayShards shards(comm, source, paths_of(context, source), request);
  Dense dense{.shape = shards.shape(), .is_complex = shards.is_complex(), .encoding = {shards.columns()}};
  dense.files = is_earlier ? std::vector{source.label()} : source.paths;
  dense.offsets = shards.offsets();
  const Index rows = dense.offsets.back();
  const Holding holding(comm, source, request, shards.precision(), shards.stored(), {rows, shards.columns().count},
                        comm.my_share(rows));
  const std::vector<DirectFile> direct = shards.direct_files(holding.stored);
  KnownHashes unused;
  KnownHashes& hashes = context.hashes != nullptr ? *context.hashes : unused;
  const bool is_wide = holding.stored == Stored::wide;
  if (is_wide && !direct.empty() && holding.fit.on_gpu && has_upload_ring() && context.cache == nullptr &&
      !changes_values(source, request) && read_to_gpu(comm, direct, holding, dense, hashes))
    return dense;
  // Rows reach a GPU as quickly from the system's cache of the files as from a copy.
  const bool is_for_gpu = request.streaming != nullptr && has_gpu() && (!is_wide || !holding.fit.on_gpu);
  if (shards.is_plain() && (!holding.fit.on_host || is_for_gpu)) {
    stream_from_files(comm, shards, holding, dense, hashes);
  } else {
    RowSink sink(comm, source, request, holding);
    if (const std::optional<Array>& held = sink.held(); held && !direct.empty()) {
      dense.is_checked = read_directly(comm, direct, *held, ReadTo::host, hashes);
    } else {
      comm.together([&] { convert_into(shards, holding, sink); });
    }
    sink.finish(dense);
  }
  if (direct.empty()) dense.keys = shards.read_keys(comm, holding.mine);
  return dense;
}

}  // namespace quinkit
