#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "core/row_stream.hpp"
#include "core/upload_ring.hpp"

namespace quinkit {

/// Brings rows of a stream into the device's memory on threads of its own, while the device works on others.
class ReadAhead {
 public:
  /// The stream must outlive it.
  explicit ReadAhead(const RowStream& stream);

  /// `into` is the place of row `first`, which no kernel may be using. What was started before must have been waited
  /// for.
  void start(const std::vector<Range>& runs, Index first, std::byte* into);
  /// Throws what reading threw.
  void wait();

 private:
  void serve(const std::stop_token& end, int reader);
  void read_pieces(int reader);

  const RowStream& stream_;
  Index piece_rows_;
  int most_readers_;
  std::optional<UploadRing> ring_;
  std::vector<Range> pieces_;
  Index first_ = 0;
  std::byte* into_ = nullptr;
  std::atomic<std::size_t> next_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// How many readers are still to be woken, and how many to finish.
  Index wanted_ = 0;
  Index busy_ = 0;
  std::exception_ptr failure_;
  /// They stay, since starting them for each block would keep a GPU waiting. Last, so that they end before the rest
  /// goes.
  std::vector<std::jthread> readers_;
};

/// Cuts runs of rows into pieces of at most so many.
std::vector<Range> cut_runs(const std::vector<Range>& runs, Index most_rows);

}  // namespace quinkit
