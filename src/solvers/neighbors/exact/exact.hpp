#pragma once

// Exact search. Every rank gets a block of queries and scans its own rows.

#include "solvers/neighbors/blocks.hpp"
#include "solvers/neighbors/exact/filter.hpp"
#include "solvers/neighbors/exact/postings.hpp"

namespace quinkit::neighbors {

struct Wanted {
  /// For each query; 0 for all.
  Index count = 0;
  /// If above 0, only similarities that reach it count. A limited count then takes the lowest such rows.
  double threshold = 0;
};

/// One block against this rank's rows.
class ExactScan {
 public:
  /// The block is all ranks' `which`, in rank order. `postings` must have been made for `wanted`. Collective.
  ExactScan(const SharedRows& data, const SharedRows& queries, const std::vector<Row>& which, Wanted wanted,
            Kernel kernel, const Postings* postings = nullptr);

  /// Scans some more rows. Returns false if there were none, or none that could matter.
  bool advance();
  /// For each query its best matches so far; or, if all are wanted, those in the rows last scanned.
  const Lists& lists() const { return lists_; }

 private:
  bool collect(Range rows);
  void set_cutoffs();

  const SharedRows& data_;
  Wanted wanted_;
  Kernel kernel_;
  Rows queries_;
  std::vector<Row> selves_;
  DeviceArray<Row> selves_on_device_;
  std::unique_ptr<Filter> filter_;
  /// For finds in each list, beside those kept.
  Index capacity_;
  Index scanned_ = 0;
  Index chunk_ = 64;
  /// As they were before the chunk.
  std::vector<List> kept_;
  Lists lists_;
  DeviceArray<List> fresh_;
  DeviceArray<double> floors_;
  DeviceArray<float> bases_;
  DeviceArray<float> slopes_;
};

/// How many queries a block takes, from all ranks together.
Index exact_block_size(double mean_query_size, Index count);

/// A list for each of this rank's `which`, best first. Collective.
HostLists search_exactly(const SharedRows& data, const SharedRows& queries, const std::vector<Row>& which,
                         Wanted wanted, Kernel kernel, const Pause& pause, const Postings* postings = nullptr);

/// Calls `take` on all ranks, with a few at a time of the pairs of one of `which` and one of this rank's rows that
/// reach the threshold. Collective.
void scan_for_pairs(const SharedRows& data, const SharedRows& queries, const std::vector<Row>& which, double threshold,
                    Kernel kernel, const std::function<void(const std::vector<Pair>&)>& take);

}  // namespace quinkit::neighbors
