#include "core/simd.hpp"
#include "solvers/neighbors/cpu/kernels.hpp"

namespace quinkit::neighbors::cpu {
namespace {

constexpr Tag<Word> words;
constexpr Tag<std::int32_t> places;
constexpr int width = lanes<Word>;

/// One thread's bins. Arrays are padded to whole vectors.
class Bins {
 public:
  explicit Bins(Minhash minhash)
      : minhash_(minhash),
        count_(minhash.bins()),
        pitch_(round_up(count_, width) + width),
        least_(pitch_),
        dense_(pitch_),
        filled_(pitch_),
        waiting_(pitch_),
        marks_(pitch_),
        tags_(pitch_),
        donors_(Minhash::donors * pitch_) {
    for (int bin = 0; bin < count_; ++bin) {
      marks_[bin] = minhash.mark_of(bin);
      tags_[bin] = minhash.tag_of(bin);
      for (int attempt = 0; attempt < Minhash::donors; ++attempt)
        donors_[attempt * pitch_ + bin] = minhash.donor(bin, attempt);
    }
  }

  template <class F>
  void hash(const F* features, int size, BucketKey* keys) {
    const int tables = minhash_.tables;
    if (size == 0) return std::fill(keys, keys + tables, no_key);
    fill(features, size);
    if (const int waiting = borrow_from_donors(); waiting > 0) borrow_by_rank(waiting);
    for (int table = 0; table < tables; ++table) keys[table] = table;
    for (const Word* values = dense_.data(); values < dense_.data() + count_; values += tables) {
#pragma omp simd
      for (int table = 0; table < tables; ++table) keys[table] = Minhash::chained(keys[table], values[table]);
    }
    for (int table = 0; table < tables; ++table) keys[table] = key_from(keys[table]);
  }

 private:
  template <class F>
  void fill(const F* features, int size) {
    constexpr int batch = 256;
    const Minhash minhash = minhash_;
    Word* const least = least_.data();
    std::fill_n(least, pitch_, Minhash::empty);
    for (int first = 0; first < size; first += batch) {
      const int count = std::min(batch, size - first);
      std::uint64_t hashed[batch];  // the bin above the value
      for (int at = 0; at < count; ++at) {
        const std::uint64_t hash = minhash.hash(features[first + at]);
        hashed[at] = std::uint64_t{minhash.bin_of(hash)} << 32 | Minhash::value_of(hash);
      }
      for (int at = 0; at < count; ++at) {
        Word& bin = least[hashed[at] >> 32];
        bin = std::min(bin, static_cast<Word>(hashed[at]));
      }
    }
  }

  /// Returns how many bins are still empty.
  int borrow_from_donors() {
    const auto empty = hn::Set(words, Minhash::empty);
    int waiting = 0;
    for (int first = 0; first < count_; first += width) {
      auto values = hn::LoadU(words, &least_[first]);
      for (int attempt = 0; attempt < Minhash::donors && !hn::AllFalse(words, hn::Eq(values, empty)); ++attempt) {
        const auto donors = hn::BitCast(places, hn::LoadU(words, &donors_[attempt * pitch_ + first]));
        values = hn::IfThenElse(hn::Eq(values, empty), hn::GatherIndex(words, least_.data(), donors), values);
      }
      hn::StoreU(values, words, &dense_[first]);
      const auto is_empty = hn::And(hn::Eq(values, empty), hn::FirstN(words, count_ - first));
      waiting += static_cast<int>(hn::CompressStore(hn::Iota(words, first), is_empty, words, &waiting_[waiting]));
    }
    return waiting;
  }

  void borrow_by_rank(int waiting) {
    Index filled = 0;
    for (int first = 0; first < count_; first += width) {
      const auto is_filled = hn::Ne(hn::LoadU(words, &least_[first]), hn::Set(words, Minhash::empty));
      filled +=
          static_cast<Index>(hn::CompressStore(hn::LoadU(words, &marks_[first]), is_filled, words, &filled_[filled]));
    }
    for (int first = 0; first < waiting; first += width) {
      const int count = std::min(width, waiting - first);
      Word tags[width] = {};
      Word best[width];
      for (int lane = 0; lane < count; ++lane) tags[lane] = tags_[waiting_[first + lane]];
      std::fill_n(best, width, ~Word{0});
      for (Index at = 0; at < filled; ++at) {
        const Word mark = filled_[at];
#pragma omp simd
        for (int lane = 0; lane < width; ++lane) {
          const Word rank = Minhash::rank_of(mark, tags[lane]);
          best[lane] = rank < best[lane] ? rank : best[lane];
        }
      }
      for (int lane = 0; lane < count; ++lane) dense_[waiting_[first + lane]] = least_[best[lane] & 0xffff];
    }
  }

  Minhash minhash_;
  int count_;
  Index pitch_;
  std::vector<Word> least_;
  std::vector<Word> dense_;
  std::vector<Word> filled_;
  std::vector<Word> waiting_;
  std::vector<Word> marks_;
  std::vector<Word> tags_;
  std::vector<Word> donors_;
};

template <class F>
void hash_each(RowsOf<F, None> rows, Minhash minhash, KeyBlock block) {
  std::vector<std::optional<Bins>> bins(thread_count());
  for_each_block("quinkit::neighbors::minhash", block.count,
                 std::min<Index>(256, block.count / 16 / thread_count() + 1), [&](Range items, int thread) {
                   if (!bins[thread]) bins[thread].emplace(minhash);
                   for (Index item = items.begin; item < items.end; ++item)
                     bins[thread]->hash(rows.features_of(block.rows[item]), rows.size(block.rows[item]),
                                        block.keys_of(item));
                 });
}

}  // namespace

void hash_sets(const Rows& rows, Minhash minhash, KeyBlock block) {
  if (rows.layout.feature_bytes == 4) return hash_each(rows.as(RowsOf<std::uint32_t, None>()), minhash, block);
  hash_each(rows.as(RowsOf<std::uint64_t, None>()), minhash, block);
}

}  // namespace quinkit::neighbors::cpu
