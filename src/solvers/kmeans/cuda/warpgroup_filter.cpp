// The first pass of the float16 filter on Hopper. A block stays on its multiprocessor and takes one tile of rows after
// another. One thread keeps the stages filled, and two warpgroups take turns at multiplying and at ranking.

#include "solvers/kmeans/cuda/filter.hpp"
#include "solvers/kmeans/cuda/warpgroup_product.hpp"

namespace quinkit::kmeans::cuda {
namespace {

constexpr int stages = 4;
constexpr int warpgroups = tile_rows / warpgroup_rows;
constexpr int block_threads = (warpgroups + 1) * warpgroup_threads;
constexpr int stage_alignment = 1024;

struct Pipeline {
  struct Stage {
    __half rows[tile_rows * tile_depth];
    __half centroids[tile_centroids * tile_depth];
  };
  /// A tile's terms outlive its stages, while the copies run up to `stages` tiles ahead.
  static constexpr int term_slots = 2 * stages;

  Stage stage[stages];
  CentroidTerms terms[term_slots][tile_centroids];
  Barrier filled[stages];
  Barrier emptied[stages];
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
/// The two lowest scores with their centroids, and the lowest of all others.
struct Podium {
  float first = INFINITY;
  float second = INFINITY;
  float rest = INFINITY;
  Label winner = 0;
  Label rival = 0;

  __device__ void add(float score, Label label) {
    rest = fminf(rest, fmaxf(second, score));
    rival = score < first ? winner : score < second ? label : rival;
    second = fminf(second, fmaxf(first, score));
    winner = score < first ? label : winner;
    first = fminf(first, score);
  }

  __device__ void merge_with_lane(int distance) {
    const auto theirs = [&](auto value) { return __shfl_xor_sync(whole_warp, value, distance); };
    const Podium other{theirs(first), theirs(second), theirs(rest), theirs(winner), theirs(rival)};
    add(other.first, other.winner);
    add(other.second, other.rival);
    rest = fminf(rest, other.rest);
  }
};

template <class T>
__device__ void fill_stages(const Filter<T>& filter, Pipeline& pipeline) {
  unsigned turn = 0;
  unsigned tiles_begun = 0;
  for (Index row = Index{blockIdx.x} * tile_rows; row < filter.rows; row += Index{gridDim.x} * tile_rows) {
    for (int tile = 0; tile < filter.tiles; ++tile) {
      for (int column = 0; column < filter.width; column += tile_depth, ++turn) {
        Pipeline::Stage& stage = pipeline.stage[turn % stages];
        Barrier& filled = pipeline.filled[turn % stages];
        pipeline.emptied[turn % stages].wait_for(turn / stages - 1);
        filled.arrive_with_bytes(sizeof stage + (column == 0 ? sizeof pipeline.terms[0] : 0));
        filled.copy(stage.rows, filter.row_halves.half_at(row, column), sizeof stage.rows);
        filled.copy(stage.centroids, filter.centroid_halves.half_at(Index{tile} * tile_centroids, column),
                    sizeof stage.centroids);
        if (column > 0) continue;
        filled.copy(pipeline.terms[tiles_begun++ % Pipeline::term_slots], filter.centroid_terms + tile * tile_centroids,
                    sizeof pipeline.terms[0]);
      }
    }
  }
}

/// Of this thread's centroids in a tile, only the best is kept by name.
__device__ void rank_tile(const WarpgroupDots& dots, const float2 (&factors)[2], const CentroidTerms* terms, int tile,
                          Podium (&podiums)[2]) {
  const int sharer = threadIdx.x % 4;
  constexpr int chains = 4;      // with one, the compiler computes all scores first and runs out of registers
  LowestTwo lowest[2 * chains];  // flat, since nvcc 13.0 misses a member initialiser in an array of arrays
#pragma unroll
  for (int eight = 0; eight < tile_centroids / 8; ++eight) {
    const auto pair = reinterpret_cast<const Pack<CentroidTerms>*>(terms)[4 * eight + sharer];
#pragma unroll
    for (int c = 0; c < 2; ++c) {
#pragma unroll
      for (int r = 0; r < 2; ++r)
        lowest[r * chains + (2 * eight + c) % chains].add(score_of(dots[eight][r][c], factors[r], pair.values[c]),
                                                          2 * eight + c);
    }
  }
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    LowestTwo all = lowest[r * chains];
#pragma unroll
    for (int chain = 1; chain < chains; ++chain) all.merge(lowest[r * chains + chain]);
    const int place = all.place();
    podiums[r].add(all.best, tile * tile_centroids + place / 2 * 8 + sharer * 2 + place % 2);
    podiums[r].rest = fminf(podiums[r].rest, all.second);
  }
}

template <class T>
__device__ void label_rows(const Filter<T>& filter, Pipeline& pipeline, Label* labels, unsigned lead) {
  // The shuffle shows the compiler that all lanes have the same, so that it keeps addresses in uniform registers.
  const int warpgroup = __shfl_sync(whole_warp, threadIdx.x / warpgroup_threads, 0);
  // The second starts late, so that one ranks while the other multiplies.
  if (warpgroup == 1) asm volatile("bar.sync 1, %0;" ::"n"(warpgroups * warpgroup_threads));
  unsigned turn = 0;
  unsigned tiles_ranked = 0;
  const auto release_last_stage = [&] {
    if (threadIdx.x % warp_size == 0) pipeline.emptied[(turn - 1) % stages].arrive();
    if (warpgroup == 0 && turn == lead) asm volatile("bar.arrive 1, %0;" ::"n"(warpgroups * warpgroup_threads));
  };
  for (Index first = Index{blockIdx.x} * tile_rows; first < filter.rows; first += Index{gridDim.x} * tile_rows) {
    const Index upper_row = first + threadIdx.x / warp_size * 16 + threadIdx.x % warp_size / 4;
    const float2 factors[2] = {filter.row_factors(min(upper_row, filter.rows - 1)),
                               filter.row_factors(min(upper_row + 8, filter.rows - 1))};
    Podium podiums[2];
    for (int tile = 0; tile < filter.tiles; ++tile) {
      WarpgroupDots dots;
      const auto start_stage = [&](bool adds) {
        const Pipeline::Stage& stage = pipeline.stage[turn % stages];
        pipeline.filled[turn % stages].wait_for(turn / stages);
        start_products(dots, stage.rows + warpgroup * warpgroup_rows * tile_depth, stage.centroids, adds);
      };
      start_stage(false);  // outside the loop, so that the compiler sees that the last tile's dots are not needed
      ++turn;
#pragma unroll 1
      for (int column = tile_depth; column < filter.width; column += tile_depth, ++turn) {
        start_stage(true);
        wait_for_earlier_products();
        release_last_stage();
      }
      wait_for_all_products(dots);
      release_last_stage();
      rank_tile(dots, factors, pipeline.terms[tiles_ranked++ % Pipeline::term_slots], tile, podiums);
    }
    for (Podium& podium : podiums) {
      podium.merge_with_lane(1);
      podium.merge_with_lane(2);
    }
    const Podium all = threadIdx.x % 2 == 0 ? podiums[0] : podiums[1];
    const Index row = upper_row + threadIdx.x % 2 * 8;
    if (threadIdx.x % 4 >= 2 || row >= filter.rows) continue;
    labels[row] = all.winner;
    const float limit = filter.limit_for(row, all.first, all.winner);
    if (all.rest <= limit) {
      filter.add_doubt(row, limit);
    } else if (all.second <= limit) {
      filter.add_duel(row, all.rival);
    }
  }
}
#endif

template <class T>
__global__ void __launch_bounds__(block_threads, 1) rank_in_warpgroups(Filter<T> filter, Label* labels, unsigned lead) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ unsigned char memory[];
  auto& pipeline = *reinterpret_cast<Pipeline*>(memory + -shared_address(memory) % stage_alignment);
  if (threadIdx.x < stages) {
    pipeline.filled[threadIdx.x].expect_threads(1);
    pipeline.emptied[threadIdx.x].expect_threads(warpgroups * warpgroup_threads / warp_size);
  }
  __syncthreads();
  if (threadIdx.x >= warpgroups * warpgroup_threads) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x % warpgroup_threads == 0) fill_stages(filter, pipeline);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    label_rows(filter, pipeline, labels, lead);
  }
#endif
}

}  // namespace

bool has_warpgroups() {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, rank_in_warpgroups<float>));
  return attributes.numRegs > 128;  // it is empty for any other GPU
}

template <class T>
void rank_on_hopper(const Filter<T>& filter, Label* labels) {
  const Index blocks =
      std::min<Index>(divide_up(filter.rows, tile_rows), gpu_attribute(cudaDevAttrMultiProcessorCount));
  const unsigned lead = filter.width == 2 * tile_depth ? 2 : 1;  // in stages
  launch(rank_in_warpgroups<T>, {blocks, block_threads, sizeof(Pipeline) + stage_alignment}, filter, labels, lead);
}

template void rank_on_hopper(const Filter<float>&, Label*);
template void rank_on_hopper(const Filter<double>&, Label*);

}  // namespace quinkit::kmeans::cuda
