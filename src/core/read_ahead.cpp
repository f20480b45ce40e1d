#include "core/read_ahead.hpp"

#include <utility>

#include "core/interruption.hpp"
#include "core/threads.hpp"
#include "core/transfer.hpp"

namespace quinkit {

std::vector<Range> cut_runs(const std::vector<Range>& runs, Index most_rows) {
  std::vector<Range> pieces;
  for (const Range run : runs) {
    for (Index first = run.begin; first < run.end; first += most_rows)
      pieces.push_back(Range{first, std::min(run.end, first + most_rows)});
  }
  return pieces;
}

ReadAhead::ReadAhead(const RowStream& stream)
    : stream_(stream),
      piece_rows_(divide_up(Index{1} << 20, stream.row_bytes())),
      most_readers_(std::min(thread_count(), 16)) {
  if (has_upload_ring()) ring_.emplace(piece_rows_ * stream.row_bytes(), UploadRing::Turn::beside_kernels);
}

void ReadAhead::start(const std::vector<Range>& runs, Index first, std::byte* into) {
  const std::lock_guard lock(mutex_);
  pieces_ = cut_runs(runs, piece_rows_);
  first_ = first;
  into_ = into;
  next_ = 0;
  const Index count = std::min<Index>(most_readers_, std::ssize(pieces_));
  for (auto reader = static_cast<int>(readers_.size()); reader < count; ++reader)
    readers_.emplace_back([this, reader](const std::stop_token& end) { serve(end, reader); });
  busy_ = wanted_ = count;
  changed_.notify_all();
}

void ReadAhead::serve(const std::stop_token& end, int reader) {
  const CallScope alone(CallSettings{nullptr, 1});  // Kokkos's threads are the caller's
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, end, [this] { return wanted_ > 0; })) {
    --wanted_;
    lock.unlock();
    try {
      read_pieces(reader);
      lock.lock();
    } catch (...) {
      lock.lock();
      failure_ = std::current_exception();
    }
    if (--busy_ == 0) changed_.notify_all();
  }
}

void ReadAhead::read_pieces(int reader) {
  const Index row_bytes = stream_.row_bytes();
  std::vector<std::byte> staged;
  for (std::size_t number = next_++; number < pieces_.size(); number = next_++) {
    const Range piece = pieces_[number];
    std::byte* const to = into_ + (piece.begin - first_) * row_bytes;
    if (is_host<Device>) {
      stream_.read(piece, to);
    } else if (ring_) {
      std::byte* const pinned = ring_->next_buffer(reader);
      stream_.read(piece, pinned);
      ring_->send(reader, to, pinned, piece.size() * row_bytes);
    } else {
      staged.resize(piece.size() * row_bytes);
      stream_.read(piece, staged.data());
      copy_values<Device, Host>(reinterpret_cast<char*>(to), reinterpret_cast<char*>(staged.data()),
                                std::ssize(staged));
    }
  }
}

void ReadAhead::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return busy_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (ring_) ring_->finish();
}

}  // namespace quinkit
