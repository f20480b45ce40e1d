// Each thread holds two rows of a strip of columns in registers. Rows never move: a pivot row drops out, and each row
// only counts where swaps would have taken it. After a strip, every block solves for the same part of U, which costs
// less than sharing it, and updates its own rows. The operations on each entry are those of plain elimination.

#include "solvers/determinant/cuda/row_elimination.hpp"

#include "solvers/determinant/cuda/pivot_election.hpp"

namespace quinkit::determinant {
namespace {

constexpr int thread_rows = 2;
constexpr int most_threads = 256;

template <class T>
constexpr int strip = sizeof(T) == 16 ? 16 : 32;
template <class T>
constexpr int strip_words = strip<T> * sizeof(T) / 4;

#if __CUDA_ARCH__ >= 900
template <class T>
constexpr bool has_tensor_cores = std::is_same_v<T, double>;
#else
template <class T>
constexpr bool has_tensor_cores = false;
#endif

template <class T>
struct alignas(16) StripRow {
  T values[strip<T>];
};

/// The padding puts neighbouring threads' columns into different banks.
template <class T>
struct UpperColumn : StripRow<T> {
  Pack<T> padding;
};

template <class T>
struct Shared {
  StripRow<T> offers[most_threads / warp_size];
  Bid bids[most_threads / warp_size];
  /// The pivot's row from the pivot on, and then zeros.
  StripRow<T> top;
  Bid winner;
  StripRow<T> pivot_rows[strip<T>];
  int pivot_row_numbers[strip<T>];
};

template <class T>
class BlockOfRows {
 public:
  __device__ BlockOfRows(const RowWork<T>& work, int blocks, Mailbox<strip_words<T>>* mailboxes, Shared<T>& shared)
      : work_(work), shared_(shared), blocks_(blocks), block_(blockIdx.x % blocks), a_(work.first) {
    const Index number = blockIdx.x / blocks;
    a_.values += number * work.stride;
    pivots_ = work.pivots + number * a_.columns;
    mailboxes_ = mailboxes + number * blocks;
#pragma unroll
    for (int r = 0; r < thread_rows; ++r) positions_[r] = row(r) < a_.rows ? row(r) : -1;
  }

  __device__ void eliminate(UpperColumn<T>* upper, int* final_positions) {
    const int columns = static_cast<int>(a_.columns);
    for (int first = 0; first < columns; first += width) {
      const int steps = min(width, columns - first);
      load_strip(first, steps);
#pragma unroll 1
      for (int step = 0; step < steps; ++step) take_step(first, step);
      store_strip(first, steps);
      __threadfence();  // with the one below, lets all see the pivots' rows as their owners last left them
      for (int column = first + width; column < columns; column += blockDim.x) {
        __syncthreads();
        if (column + threadIdx.x < columns) solve_column(first, column + threadIdx.x, upper[threadIdx.x]);
        __syncthreads();
        const int end = min(column + static_cast<int>(blockDim.x), columns);
        if constexpr (has_tensor_cores<T>) {
          update_in_tiles(first, column, end, upper);
        } else {
          update(first + width, column, end, upper);
        }
      }
      __threadfence();
    }
#pragma unroll
    for (int r = 0; r < thread_rows; ++r) {
      if (final_positions != nullptr && positions_[r] >= 0) final_positions[row(r)] = positions_[r];
    }
  }

 private:
  static constexpr int width = strip<T>;

  __device__ int row(int r) const { return (block_ * thread_rows + r) * blockDim.x + threadIdx.x; }

  __device__ void load_strip(int first, int steps) {
#pragma unroll
    for (int r = 0; r < thread_rows; ++r) {
      const T* from = &a_(row(r), first);
      const int count = positions_[r] >= first ? steps : 0;
#pragma unroll
      for (int j = 0; j < width; ++j, from += a_.pitch) rows_[r][j] = j < count ? *from : T();
    }
  }

  __device__ void store_strip(int first, int steps) const {
#pragma unroll
    for (int r = 0; r < thread_rows; ++r) {
      if (positions_[r] < first) continue;
      T* to = &a_(row(r), first + steps - width);
#pragma unroll
      for (int j = 0; j < width; ++j, to += a_.pitch) {
        if (j + steps >= width) *to = rows_[r][j];
      }
    }
  }

  /// The registers rotate by one, so that the loop needs no unrolling to index them.
  __device__ void take_step(int first, int step) {
    const int column = first + step;
    offer_best_row(column);
    __syncthreads();
    if (threadIdx.x < warp_size) elect(column, step);
    __syncthreads();
    const auto chosen = static_cast<int>(shared_.winner.position);
    const T pivot = shared_.top.values[0];
    if (block_ == 0 && threadIdx.x == blockDim.x - 1) pivots_[column] = Pivot{chosen, widened(pivot)};
    T factors[thread_rows];
    T kept[thread_rows];
#pragma unroll
    for (int r = 0; r < thread_rows; ++r) {
      positions_[r] = positions_[r] == chosen ? column : positions_[r] == column ? chosen : positions_[r];
      const bool is_below = positions_[r] > column;
      const T quotient = over_pivot(is_below ? rows_[r][0] : pivot, pivot);  // a zero would take the slow path
      factors[r] = is_below ? quotient : T();
      kept[r] = is_below ? quotient : rows_[r][0];
    }
#pragma unroll
    for (int j = 1; j < width; ++j) {
#pragma unroll
      for (int r = 0; r < thread_rows; ++r)
        rows_[r][j - 1] = minus_product(rows_[r][j], factors[r], shared_.top.values[j]);
    }
#pragma unroll
    for (int r = 0; r < thread_rows; ++r) rows_[r][width - 1] = kept[r];
  }

  __device__ void offer_best_row(int column) {
    Bid best;
    int best_r = 0;
#pragma unroll
    for (int r = 0; r < thread_rows; ++r) {
      const Bid bid = Bid::of(work_.pivoting ? pivot_size(rows_[r][0]) : 0, positions_[r], row(r));
      if (positions_[r] < column || !bid.beats(best)) continue;
      best = bid;
      best_r = r;
    }
    if (best.best_lane() != threadIdx.x % warp_size) return;
    shared_.bids[threadIdx.x / warp_size] = best;
#pragma unroll
    for (int r = 0; r < thread_rows; ++r) {
      if (r != best_r) continue;
#pragma unroll
      for (int j = 0; j < width; ++j) shared_.offers[threadIdx.x / warp_size].values[j] = rows_[r][j];
    }
  }

  __device__ void elect(int column, int step) {
    using Vote = Election<strip_words<T>>;
    const auto words_of = [](StripRow<T>& values) { return reinterpret_cast<unsigned*>(values.values); };
    const int warp = (threadIdx.x < blockDim.x / warp_size ? shared_.bids[threadIdx.x] : Bid()).best_lane();
    Bid bid = shared_.bids[warp];
    unsigned words[Vote::lane_words];
#pragma unroll
    for (int i = 0; i < Vote::lane_words; ++i) words[i] = words_of(shared_.offers[warp])[i * warp_size + threadIdx.x];
    if (blocks_ > 1) Vote(mailboxes_, block_, blocks_, column).hold(bid, words);
#pragma unroll
    for (int i = 0; i < Vote::lane_words; ++i) {
      const unsigned word = i * warp_size + threadIdx.x;
      const unsigned unrotated = word + step * sizeof(T) / 4;
      words_of(shared_.top)[word] = unrotated < strip_words<T> ? words[i] : 0;
      words_of(shared_.pivot_rows[step])[unrotated % strip_words<T>] = words[i];
    }
    if (threadIdx.x > 0) return;
    shared_.winner = bid;
    shared_.pivot_row_numbers[step] = static_cast<int>(bid.row);
  }

  /// Past the multiprocessor's own cache, which may hold an older value.
  __device__ static T fresh(const T& value) {
    if constexpr (is_complex<T>) {
      const auto* parts = reinterpret_cast<const RealOf<T>*>(&value);
      return {__ldcg(parts), __ldcg(parts + 1)};
    } else {
      return __ldcg(&value);
    }
  }

  __device__ void solve_column(int first, int column, UpperColumn<T>& upper) const {
    T values[width];
#pragma unroll
    for (int i = 0; i < width; ++i) values[i] = fresh(a_(shared_.pivot_row_numbers[i], column));
#pragma unroll
    for (int i = 0; i < width; ++i) {
#pragma unroll
      for (int k = 0; k < i; ++k) values[i] = minus_product(values[i], shared_.pivot_rows[i].values[k], values[k]);
      upper.values[i] = values[i];
    }
    if (work_.factors.values == nullptr || column % blocks_ != block_) return;
#pragma unroll
    for (int i = 0; i < width; ++i) work_.factors(first + i, column) = values[i];
  }

  /// A few columns at a time, while the next are on their way.
  __device__ void update(int first_below, int begin, int end, const UpperColumn<T>* upper) const {
    constexpr int at_once = is_complex<T> ? 2 : 4;
    T next[thread_rows][at_once];
    const auto each = [&](int column, const auto& use) {
#pragma unroll
      for (int r = 0; r < thread_rows; ++r) {
#pragma unroll
        for (int c = 0; c < at_once; ++c) use(r, c, positions_[r] >= first_below && column + c < end);
      }
    };
    const auto fetch = [&](int column) {
      each(column, [&](int r, int c, bool is_wanted) { next[r][c] = is_wanted ? a_(row(r), column + c) : T(); });
    };
    fetch(begin);
#pragma unroll 1
    for (int column = begin; column < end; column += at_once, upper += at_once) {
      T values[thread_rows][at_once];
      each(column, [&](int r, int c, bool) { values[r][c] = next[r][c]; });
      fetch(column + at_once);
#pragma unroll
      for (int k = 0; k < width; ++k)
        each(column,
             [&](int r, int c, bool) { values[r][c] = minus_product(values[r][c], rows_[r][k], upper[c].values[k]); });
      each(column, [&](int r, int c, bool is_wanted) {
        if (is_wanted) a_(row(r), column + c) = values[r][c];
      });
    }
  }

  /// The same on tensor cores. A warp's rows are four tiles of 16, of which a lane has every 8th row and 4th column.
  __device__ void update_in_tiles(int first, int begin, int end, const UpperColumn<T>* upper) const {
    constexpr int lane_rows = thread_rows * warp_size / 8;
    const int down = threadIdx.x % warp_size / 4;
    const int across = threadIdx.x % 4;
    const int to_next_rows = blockDim.x;
    const auto offset_of = [&](int i) { return i / 4 * to_next_rows + i % 4 * 8; };
    T* const corner = &a_(row(0) - threadIdx.x % warp_size + down, 0);
    bool is_below[lane_rows];
    T lower[lane_rows][width / 4];
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      is_below[i] = __shfl_sync(whole_warp, positions_[i / 4], i % 4 * 8 + down) >= first + width;
#pragma unroll
      for (int k = 0; k < width / 4; ++k)
        lower[i][k] = is_below[i] ? corner[(first + 4 * k + across) * a_.pitch + offset_of(i)] : 0;
    }
    T next[lane_rows][2];
    const auto each = [&](int column, const auto& use) {
#pragma unroll
      for (int c = 0; c < 2; ++c) {
        T* const top = corner + (column + 2 * across + c) * a_.pitch;
#pragma unroll
        for (int i = 0; i < lane_rows; ++i)
          use(i, c, top + offset_of(i), is_below[i] & (column + 2 * across + c < end));
      }
    };
    const auto fetch = [&](int column) {
      each(column, [&](int i, int c, const T* place, bool is_wanted) { next[i][c] = is_wanted ? *place : 0; });
    };
    fetch(begin);
#pragma unroll 1
    for (int column = begin; column < end; column += 8, upper += 8) {
      T values[lane_rows][2];
      each(column, [&](int i, int c, T*, bool) { values[i][c] = next[i][c]; });
      fetch(column + 8);
#pragma unroll
      for (int k = 0; k < width / 4; ++k) {
        const T factor = -upper[down].values[4 * k + across];
#pragma unroll
        for (int i = 0; i < lane_rows; i += 2) {
          asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
              : "+d"(values[i][0]), "+d"(values[i][1]), "+d"(values[i + 1][0]), "+d"(values[i + 1][1])
              : "d"(lower[i][k]), "d"(lower[i + 1][k]), "d"(factor));
        }
      }
      each(column, [&](int i, int c, T* place, bool is_wanted) {
        if (is_wanted) *place = values[i][c];
      });
    }
    __syncwarp();
  }

  const RowWork<T>& work_;
  Shared<T>& shared_;
  int blocks_;
  int block_;
  Block<T> a_;
  Pivot* pivots_;
  Mailbox<strip_words<T>>* mailboxes_;
  T rows_[thread_rows][width];
  /// -1 for a row beyond the last.
  int positions_[thread_rows];
};

template <class T>
__global__ void __launch_bounds__(most_threads, 1) eliminate_rows(const __grid_constant__ RowWork<T> work, int blocks,
                                                                  Mailbox<strip_words<T>>* mailboxes, int* positions) {
  extern __shared__ __align__(16) char row_memory[];
  BlockOfRows<T>(work, blocks, mailboxes, *reinterpret_cast<Shared<T>*>(row_memory))
      .eliminate(reinterpret_cast<UpperColumn<T>*>(row_memory + sizeof(Shared<T>)), positions);
}

/// What lies right of a pivot row's own strip is in place already.
template <class T>
__global__ void place_rows(Block<T> from, const int* positions, Block<T> to) {
  const Index row = thread_in_grid() % from.rows;
  const Index first = thread_in_grid() / from.rows * 8;
  const int position = positions[row];
  const Index end = min(from.columns, round_up(position + 1, strip<T>));
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    if (first + i < end) to(position, first + i) = from(row, first + i);
  }
}

template <class T>
Grid shape_for(int threads) {
  return {0, threads, static_cast<int>(sizeof(Shared<T>) + threads * sizeof(UpperColumn<T>))};
}

}  // namespace

template <class T>
bool RowEliminator<T>::can_take(Index rows) {
  const Grid widest = shape_for<T>(most_threads);
  return widest.shared_bytes <= get_max_shared_bytes() &&
         divide_up(rows, thread_rows * most_threads) <=
             std::min(most_electors, resident_blocks(eliminate_rows<T>, widest));
}

template <class T>
void RowEliminator<T>::run(cudaStream_t stream, const RowWork<T>& work) {
  const Index rows = work.first.rows;
  const auto blocks = static_cast<int>(divide_up(rows, thread_rows * most_threads));
  Grid grid = shape_for<T>(static_cast<int>(round_up(divide_up(rows, thread_rows * blocks), warp_size)));
  grid.stream = stream;
  grid.is_cooperative = blocks > 1;
  const Index at_once =
      blocks > 1 ? std::min<Index>(work.count, resident_blocks(eliminate_rows<T>, grid) / blocks) : work.count;
  using Box = Mailbox<strip_words<T>>;
  mailboxes_.resize(blocks > 1 ? at_once * blocks * Index{sizeof(Box)} : 0);
  positions_.resize(work.factors.values != nullptr ? rows : 0);
  for (Index first = 0; first < work.count; first += at_once) {
    RowWork<T> some = work;
    some.first.values += first * work.stride;
    some.pivots += first * work.first.columns;
    grid.blocks = std::min(at_once, work.count - first) * blocks;
    if (blocks > 1) check_cuda(cudaMemsetAsync(mailboxes_.data(), 0, mailboxes_.size(), grid.stream));
    launch(eliminate_rows<T>, grid, some, blocks, reinterpret_cast<Box*>(mailboxes_.data()),
           positions_.size() > 0 ? positions_.data() : nullptr);
  }
  if (positions_.size() == 0) return;
  launch(place_rows<T>, {divide_up(rows * divide_up(work.first.columns, 8), 256), 256, 0, grid.stream}, work.first,
         positions_.data(), work.factors);
}

#define QUINKIT_INSTANTIATE(T) template class RowEliminator<T>;
QUINKIT_FOR_EACH_SCALAR(QUINKIT_INSTANTIATE)
#undef QUINKIT_INSTANTIATE

}  // namespace quinkit::determinant
