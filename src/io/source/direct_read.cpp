#include "io/source/direct_read.hpp"

#include <atomic>
#include <cstring>
#include <filesystem>
#include <optional>

#include "core/hash.hpp"
#include "core/threads.hpp"
#include "core/upload_ring.hpp"
#include "io/byte_file.hpp"

namespace quinkit {
namespace {

/// One of the blocks that a file is hashed in.
struct HashBlock {
  Index file = 0;
  Range bytes;
  /// The bytes of it that are this rank's values, and where those go.
  Range wanted;
  Index to = 0;
  /// Ranks share the block in which their rows meet, and only one hashes it.
  bool is_hashed = false;
};

std::vector<HashBlock> pieces_of(const std::vector<DirectFile>& files, const Array& values) {
  std::vector<HashBlock> pieces;
  for (Index number = 0; number < std::ssize(files); ++number) {
    const DirectFile& file = files[number];
    const Range rows = overlap(file.rows, values.rows());
    if (rows.size() == 0) continue;
    const auto size = static_cast<Index>(std::filesystem::file_size(file.path));
    const auto byte_of = [&](Index row) { return file.first_byte + (row - file.rows.begin) * values.row_bytes(); };
    const Range wanted{byte_of(rows.begin), byte_of(rows.end)};
    const Range owned{rows.begin == file.rows.begin ? 0 : wanted.begin,
                      rows.end == file.rows.end ? std::max(size, wanted.end) : wanted.end};
    for (Index at = owned.begin / hashed_block_bytes * hashed_block_bytes; at < owned.end; at += hashed_block_bytes) {
      const Range bytes{at, std::min(at + hashed_block_bytes, std::max(size, wanted.end))};
      const Range part = overlap(bytes, wanted);
      pieces.push_back({number, bytes, part, part.begin - byte_of(values.rows().begin), owned.contains(at)});
    }
  }
  return pieces;
}

/// A number is not finite if all bits of its exponent are set.
template <class Bits>
bool lack_exponent(const std::byte* values, Index bytes, Bits exponent) {
  const Bits* const all = reinterpret_cast<const Bits*>(values);
  Bits largest = 0;
  for (Index at = 0; at < bytes / Index{sizeof(Bits)}; ++at) largest = std::max<Bits>(largest, all[at] & exponent);
  return largest != exponent;
}

}  // namespace

bool are_finite(Element element, const std::byte* values, Index bytes) {
  if (element.kind == Element::Kind::integer) return true;
  if (element.bytes == 2) return lack_exponent<std::int16_t>(values, bytes, 0x7c00);
  if (element.bytes == 4) return lack_exponent<std::int32_t>(values, bytes, 0x7f800000);
  return lack_exponent<Index>(values, bytes, Index{0x7ff} << 52);
}

bool read_directly(const Communicator& comm, const std::vector<DirectFile>& files, const Array& values,
                   ReadTo destination, KnownHashes& hashes) {
  const bool to_host = destination == ReadTo::host;
  std::vector<std::uint64_t> sums(files.size());
  std::atomic<bool> is_finite = true;
  comm.together([&] {
    const std::vector<HashBlock> pieces = pieces_of(files, values);
    std::optional<UploadRing> ring;
    if (destination == ReadTo::gpu) ring.emplace(hashed_block_bytes);
    std::vector<std::optional<ByteFile>> inputs(thread_count());
    std::vector<std::vector<std::byte>> buffers(thread_count());
    for_each_block("quinkit::read_directly", std::ssize(pieces), 4, [&](Range some, int thread) {
      for (const HashBlock& piece : std::span(pieces).subspan(some.begin, some.size())) {
        std::optional<ByteFile>& input = inputs[thread];
        if (!input || input->path() != files[piece.file].path) input.emplace(files[piece.file].path);
        std::byte* const to = destination == ReadTo::nowhere ? nullptr : values.bytes() + piece.to;
        const bool is_in_place = to_host && piece.wanted.size() == piece.bytes.size();
        if (!ring && !is_in_place) buffers[thread].resize(hashed_block_bytes);
        std::byte* const buffer = ring ? ring->next_buffer(thread) : is_in_place ? to : buffers[thread].data();
        input->read(piece.bytes.begin, buffer, piece.bytes.size());
        if (piece.is_hashed)
          std::atomic_ref(sums[piece.file]) += hash_bytes(buffer, piece.bytes.size(), piece.bytes.begin);
        if (piece.wanted.size() == 0) continue;
        const std::byte* const from = buffer + (piece.wanted.begin - piece.bytes.begin);
        if (!are_finite(values.element(), from, piece.wanted.size())) is_finite = false;
        if (ring) ring->send(thread, to, from, piece.wanted.size());
        if (to_host && !is_in_place) std::memcpy(to, from, piece.wanted.size());
      }
    });
    if (ring) ring->finish();
  });
  comm.sum(sums);
  for (std::size_t file = 0; file < files.size(); ++file) {
    if (files[file].rows.size() > 0) hashes[files[file].path] = sums[file];
  }
  return !comm.any(!is_finite);
}

}  // namespace quinkit
