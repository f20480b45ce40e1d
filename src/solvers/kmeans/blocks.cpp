#include "solvers/kmeans/blocks.hpp"

#include "core/threads.hpp"

namespace quinkit::kmeans {
namespace {

template <class T>
void widen_runs(Stored stored, const std::byte* from, const Matrix<T>& into, const std::vector<Range>& runs) {
  if (!is_host<Device>) {
    // One narrow load a thread would leave most of a GPU's bandwidth idle.
    constexpr int loads = 8;
    const auto size = static_cast<Index>(into.size());
    const Index stride = round_up(divide_up(size, loads), 64);
    return Kokkos::parallel_for(
        "quinkit::kmeans::widen", Loop(0, stride), KOKKOS_LAMBDA(Index first) {
          float values[loads];
          for (int i = 0; i < loads; ++i)
            values[i] = narrow_value(stored, from, first + i * stride < size ? first + i * stride : 0);
          for (int i = 0; i < loads; ++i) {
            if (first + i * stride < size) into.data()[first + i * stride] = values[i];
          }
        });
  }
  const Index columns = columns_of(into);
  const Index row_bytes = columns * bytes_of(stored, element_of<T>);
  const std::vector<Range> pieces = cut_runs(runs, divide_up(1 << 13, columns));
  for_each_block("quinkit::kmeans::widen", std::ssize(pieces), 16, [&](Range some, int) {
    for (const Range piece : std::span(pieces).subspan(some.begin, some.size()))
      widen(stored, from + piece.begin * row_bytes, piece.size() * columns, into.data() + piece.begin * columns);
  });
}

}  // namespace

template <class T>
Blocks<T>::Blocks(RowStream stream, BlockPlan plan, std::function<void(Index)> refuse_zero)
    : stream_(std::move(stream)),
      plan_(plan),
      refuse_zero_(std::move(refuse_zero)),
      borrows_(is_host<Device> && stream_.held != nullptr && stream_.stored != Stored::wide),
      is_seen_(count()),
      marks_(plan.block_rows),
      ahead_(stream_) {
  const Index block_bytes = plan_.block_rows * stream_.row_bytes();
  if (borrows_) plan_.resident_blocks = count();
  if (!borrows_) resident_.resize(plan_.resident_blocks * round_up(block_bytes, 256));
  for (DeviceArray<std::byte>& buffer : buffers_) buffer.resize(streams() ? block_bytes : 0);
  if (stream_.stored != Stored::wide) widened_.resize(plan_.block_rows * stream_.columns);
  if (refuse_zero_) lengths_.resize(stream_.rows);
}

template <class T>
std::byte* Blocks<T>::resident_place(Index block) const {
  const Index block_bytes = plan_.block_rows * stream_.row_bytes();
  if (borrows_) return const_cast<std::byte*>(stream_.held) + block * block_bytes;  // narrow rows are only read
  return resident_.data() + residents_before(block) * round_up(block_bytes, 256);
}

template <class T>
std::vector<Range> Blocks<T>::needed_runs(Index block, Index gap_bytes) {
  const Index rows = rows_in(block).size();
  if (!is_seen_[block] || !needed_ || !needed_(rows_in(block), marks_.data())) return {Range{0, rows}};
  const Index gap = gap_bytes / stream_.row_bytes();
  std::vector<Range> runs;
  for (Index row = 0; row < rows; ++row) {
    if (marks_[row] == 0) continue;
    if (runs.empty() || row - runs.back().end > gap) runs.push_back(Range{row, row});
    runs.back().end = row + 1;
  }
  return runs;
}

template <class T>
void Blocks<T>::read_from(Index block) {
  while (block < count() && is_resident(block) && (borrows_ || is_seen_[block])) ++block;
  coming_ = Coming();
  if (block == count()) return;
  constexpr Index cheaper_than_a_call = Index{16} << 10;
  coming_ = Coming{block, needed_runs(block, cheaper_than_a_call),
                   is_resident(block) ? resident_place(block) : buffers_[turn_++ % 2].data()};
  const Index first = rows_in(block).begin;
  std::vector<Range> runs = coming_.runs;
  for (Range& run : runs) run = Range{first + run.begin, first + run.end};
  Kokkos::fence();  // a kernel may still be reading this buffer
  ahead_.start(runs, first, coming_.place);
}

template <class T>
void Blocks<T>::start_pass(MarkNeeded needed) {
  needed_ = std::move(needed);
  next_ = 0;
  ahead_.wait();
  read_from(0);
}

template <class T>
Matrix<T> Blocks<T>::next() {
  const Index block = next_++;
  if (block != coming_.block) {
    if (stream_.stored != Stored::wide) return prepare(block, resident_place(block), needed_runs(block, 256));
    return Matrix<T>(reinterpret_cast<T*>(resident_place(block)), rows_in(block).size(), stream_.columns);
  }
  ahead_.wait();
  const Coming arrived = coming_;
  read_from(block + 1);
  if (coming_.block < 0) stream_.verify();
  return prepare(block, arrived.place, arrived.runs);
}

template <class T>
Matrix<T> Blocks<T>::prepare(Index block, std::byte* stored, const std::vector<Range>& runs) {
  const Range rows = rows_in(block);
  const bool is_wide = stream_.stored == Stored::wide;
  Matrix<T> values(is_wide ? reinterpret_cast<T*>(stored) : widened_.data(), rows.size(), stream_.columns);
  if (!is_wide) widen_runs(stream_.stored, stored, values, runs);
  if (refuse_zero_) {
    Length* const lengths = lengths_.data() + rows.begin;
    if (const Index zero = is_seen_[block] ? rows.size() : measure_lengths(values, lengths); zero < rows.size())
      refuse_zero_(rows.begin + zero);
    divide_by_lengths(values, lengths, runs);
  }
  is_seen_[block] = true;
  return values;
}

template <class T>
Matrix<T> Blocks<T>::gather(const std::vector<Index>& chosen) const {
  const RowStream some = stream_.subset(chosen);
  std::vector<T> values(some.rows * some.columns);
  for_each_block("quinkit::kmeans::read_rows", some.rows, 64,
                 [&](Range rows, int) { some.read_wide(rows, &values[rows.begin * some.columns]); });
  stream_.verify();
  Matrix<T> gathered = upload(values.data(), some.rows, some.columns);
  if (refuse_zero_) make_rows_unit(gathered);
  return gathered;
}

template <class T>
std::shared_ptr<Blocks<T>> Blocks<T>::subset(std::vector<Index> chosen, BlockPlan plan) const {
  // Any row of zeros was refused in the first pass over all.
  return std::make_shared<Blocks>(stream_.subset(std::move(chosen)), plan, refuse_zero_);
}

template class Blocks<float>;
template class Blocks<double>;

}  // namespace quinkit::kmeans
