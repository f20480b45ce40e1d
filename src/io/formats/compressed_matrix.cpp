#include "io/formats/compressed_matrix.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "io/formats/h5ad.hpp"
#include "io/formats/npz.hpp"

namespace quinkit {
namespace {

using Layout = CompressedMatrix::Layout;

constexpr Index values_per_read = 1 << 20;

/// Gives the values of a column one by one, or their two parts in turn, and reads them a slab at a time.
class Cursor {
 public:
  Cursor(ArrayFile& file, Range rows) : file_(file), left_(rows) {}

  double next() {
    if (at_ == values_.size()) {
      const Range some = overlap(left_, {left_.begin, left_.begin + values_per_read});
      values_ = read_numbers(file_, some);
      left_.begin = some.end;
      at_ = 0;
    }
    return values_[at_++];
  }

 private:
  ArrayFile& file_;
  Range left_;
  std::vector<double> values_;
  std::size_t at_ = 0;
};

class DenseView final : public ArrayFile {
 public:
  explicit DenseView(CompressedMatrix matrix) : matrix_(std::move(matrix)) {
    shape = {matrix_.rows, matrix_.columns};
    scalar = {'f', static_cast<int>(matrix_.values->scalar.precision().bytes)};
    checked_bytes(matrix_.label, shape, scalar.bytes);
  }

  void read(Range rows, const BlockVisitor& visit) override {
    matrix_.read(rows, [&](Range some, const auto& entries) { spread(some, entries, visit); });
  }

 private:
  void spread(Range rows, const std::vector<CompressedMatrix::Entry>& entries, const BlockVisitor& visit) const {
    with_real(scalar.precision(), [&](auto zero) {
      const Index width = shape[1];
      const Index slab_rows = divide_up(block_bytes, width * scalar.bytes + 1);
      std::vector<decltype(zero)> values;
      auto entry = entries.begin();
      for (Index first = rows.begin; first < rows.end; first += slab_rows) {
        const Range some = overlap(rows, {first, first + slab_rows});
        values.assign(some.size() * width, 0);
        for (; entry != entries.end() && entry->row < some.end; ++entry)
          values[(entry->row - first) * width + entry->column] += static_cast<decltype(zero)>(entry->value);
        visit({some, {0, width}, reinterpret_cast<const std::byte*>(values.data()), width * scalar.bytes});
      }
    });
  }

  CompressedMatrix matrix_;
};

/// Takes the entries of some rows, columns or positions, whichever the layout has first.
template <class Take>
void visit_entries(const CompressedMatrix& matrix, Range some, const Take& take) {
  const Index count = row_count(matrix.values->shape);
  const bool is_complex = matrix.values->scalar.kind == 'c';
  const auto within = [&](double index, Range range, const char* what) {
    if (index >= static_cast<double>(range.begin) && index < static_cast<double>(range.end))
      return static_cast<Index>(index);
    refuse("{}: is damaged: {} is {}, and must be from {} to {}; write it again", matrix.label, what, index,
           range.begin, range.end - 1);
  };
  const auto add = [&](double row, double column, Cursor& value) {
    const double real = value.next();
    take(within(row, {0, matrix.rows}, "an entry's row"), within(column, {0, matrix.columns}, "an entry's column"),
         std::complex<double>(real, is_complex ? value.next() : 0));
  };
  if (matrix.layout == Layout::coordinates) {
    Cursor row(*matrix.outer, some);
    Cursor column(*matrix.inner, some);
    Cursor value(*matrix.values, some);
    for (Index at = some.begin; at < some.end; ++at) add(row.next(), column.next(), value);
    return;
  }
  Cursor starts(*matrix.outer, {some.begin, some.end + 1});
  Index at = within(starts.next(), {0, some.begin == 0 ? 1 : count + 1}, "a start of entries");
  Cursor index(*matrix.inner, {at, count});
  Cursor value(*matrix.values, {at, count});
  for (Index line = some.begin; line < some.end; ++line) {
    const auto own = static_cast<double>(line);
    for (const Index end = within(starts.next(), {at, count + 1}, "a start of entries"); at < end; ++at)
      matrix.layout == Layout::by_rows ? add(own, index.next(), value) : add(index.next(), own, value);
  }
}

/// How many there are of what the layout has first.
Index outer_count(const CompressedMatrix& matrix) {
  return row_count(matrix.outer->shape) - (matrix.layout == Layout::coordinates ? 0 : 1);
}

}  // namespace

void CompressedMatrix::check() const {
  const Index entries = row_count(values->shape);
  const Index starts = layout == Layout::coordinates ? entries : (layout == Layout::by_rows ? rows : columns) + 1;
  const auto is_index = [](const ArrayFile& file, Index size) {
    return file.shape == Shape{size} && (file.scalar.kind == 'i' || file.scalar.kind == 'u');
  };
  if (rows < 0 || columns < 0 || values->shape.size() != 1 || !is_index(*inner, entries) || !is_index(*outer, starts))
    refuse("{}: its arrays are not those of a sparse {} x {} matrix; write it again", label, rows, columns);
}

void CompressedMatrix::read(Range some, const std::function<void(Range, const std::vector<Entry>&)>& visit) const {
  const bool is_in_order = layout == Layout::by_rows;
  std::vector<Entry> entries;
  Index first = some.begin;
  visit_entries(*this, is_in_order ? some : Range{0, outer_count(*this)},
                [&](Index row, Index column, std::complex<double> value) {
                  if (is_in_order && std::ssize(entries) >= values_per_read && row != entries.back().row) {
                    visit({first, row}, entries);
                    entries.clear();
                    first = row;
                  }
                  if (some.contains(row)) entries.push_back({row, column, value.real()});
                });
  if (!is_in_order) std::ranges::stable_sort(entries, {}, &Entry::row);
  visit({first, some.end}, entries);
}

void CompressedMatrix::read_part(int parts, int part,
                                 const std::function<void(Index, Index, std::complex<double>)>& take) const {
  visit_entries(*this, share(outer_count(*this), parts, part), take);
}

std::optional<CompressedMatrix> open_compressed_matrix(const std::string& path, const std::string& format,
                                                       const std::string& dataset, bool may_be_complex) {
  std::optional<CompressedMatrix> matrix;
  if (format == "npz" && dataset.empty()) matrix = open_scipy_matrix(path);
  if (format == "h5ad") matrix = open_hdf5_matrix(path, dataset.empty() ? "X" : dataset);
  if (format == "hdf5") matrix = open_hdf5_matrix(path, dataset);
  if (matrix) matrix->check();
  if (matrix && matrix->values->scalar.kind == 'c' && !may_be_complex)
    refuse("{}: holds complex numbers, and here real ones are needed", matrix->label);
  return matrix;
}

std::unique_ptr<ArrayFile> as_dense(CompressedMatrix matrix) { return std::make_unique<DenseView>(std::move(matrix)); }

}  // namespace quinkit
