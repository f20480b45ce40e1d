#include "tasks/determinant/entry_file.hpp"

#include <cstring>

#include "core/error.hpp"
#include "core/exchange.hpp"
#include "core/text.hpp"
#include "io/formats/compressed_matrix.hpp"

namespace quinkit::determinant {
namespace {

using Owner = std::function<int(Index row, Index column)>;
using Take = std::function<void(std::span<const MatrixEntry>)>;

std::optional<CompressedMatrix> open_compressed(const Source& source) {
  return open_compressed_matrix(source.paths.front(), source.format, source.dataset(), true);
}

bool is_taken_as_it_is(const Source& source) {
  return source.paths.size() == 1 && std::ranges::all_of(source_keys(), [&](const Key& key) {
           return !source.settings.differs(key.name) || key.name == "path" || key.name == "format" ||
                  key.name == "dataset" || key.name == "precision";
         });
}

Element element_for(const Source& source, bool is_complex, bool is_narrow) {
  const bool is_single = source.settings.has("precision") ? source.settings.is("precision", "float32") : is_narrow;
  const Element real = is_single ? element_of<float> : element_of<double>;
  return is_complex ? real.as_complex() : real;
}

void read_entries(const Communicator& comm, const EntryFile& file, const Owner& owner, const Take& take) {
  if (file.header) return read_matrix_market_entries(comm, file.source.paths.front(), *file.header, owner, take);
  std::vector<MatrixEntry> entries;
  comm.together([&] {
    const auto add = [&](Index row, Index column, std::complex<double> value) {
      if (!std::isfinite(value.real()) || !std::isfinite(value.imag()))
        refuse("{}, row {}, column {}: is not finite; mend it", file.source.label(), row, column);
      if (owner(row, column) != comm.rank()) return entries.push_back({row, column, value.real(), value.imag()});
      take(std::array{MatrixEntry{row, column, value.real(), value.imag()}});
    };
    open_compressed(file.source).value().read_part(comm.size(), comm.rank(), add);
  });
  const auto owner_of = [&](Index at) { return owner(entries[at].row, entries[at].column); };
  entries = Route(comm, std::ssize(entries), owner_of).send(entries);
  comm.together([&] { take(entries); });
}

template <class T>
void add_entries(const std::string& label, const Tiling& tiling, const Array& tiles,
                 std::span<const MatrixEntry> entries) {
  for (const MatrixEntry& entry : entries) {
    T& value = tiles.data<T>()[tiling.rows.before(entry.row) * tiling.pitch() + tiling.columns.before(entry.column)];
    if constexpr (is_complex<T>) {
      value =
          T(value.real() + static_cast<RealOf<T>>(entry.real), value.imag() + static_cast<RealOf<T>>(entry.imaginary));
    } else {
      value += static_cast<T>(entry.real);
    }
    if (std::isfinite(widened(value).real()) && std::isfinite(widened(value).imag())) continue;
    refuse("{}, row {}, column {}: is too large for {}", label, entry.row, entry.column, tiles.element().name());
  }
}

void append(EntryList& list, const MatrixEntry& entry, bool is_complex) {
  if (entry.real == 0 && entry.imaginary == 0) return;
  list.rows.push_back(entry.row);
  list.columns.push_back(entry.column);
  if (is_complex) {
    list.complex.emplace_back(entry.real, entry.imaginary);
  } else {
    list.real.push_back(entry.real);
  }
}

}  // namespace

Index check_square(const std::string& label, const Shape& shape) {
  if ((shape.size() == 2 || shape.size() == 3) && shape.back() == shape[shape.size() - 2]) return shape.back();
  refuse("{}: has shape {}, and a determinant needs a square matrix [n, n] or a batch [m, n, n]", label,
         format_shape(shape));
}

EntryList list_entries(const Dense& dense) {
  EntryList list{dense.files.front()};
  const Index order = dense.values.total_rows();
  with_scalar(dense.element(), [&](auto zero) {
    const auto* value = dense.values.data<decltype(zero)>();
    for (Index row = dense.values.rows().begin; row < dense.values.rows().end; ++row) {
      for (Index column = 0; column < order; ++column, ++value)
        append(list, {row, column, widened(*value).real(), widened(*value).imag()}, dense.is_complex);
    }
  });
  return list;
}

std::optional<EntryFile> EntryFile::open(const Communicator& comm, const Source& source) {
  std::optional<EntryFile> file;
  if (source.format == "mtx") {
    if (source.paths.size() != 1) source.settings.refuse_key("path", "a Matrix Market matrix is one file");
    source.refuse_table_keys("Matrix Market files");
    comm.together([&] {
      const MatrixMarketHeader header = read_matrix_market_header(source.paths.front());
      const Index images = header.symmetry == MatrixMarketHeader::Symmetry::general ? 1 : 2;
      file = {source, header, element_for(source, header.is_complex, false),
              check_square(source.label(), {header.rows, header.columns}),
              images * std::min(header.entries, Index{1} << 60)};
    });
  } else if (source.kind == Source::Kind::files && is_taken_as_it_is(source)) {
    comm.together([&] {
      const std::optional<CompressedMatrix> matrix = open_compressed(source);
      if (!matrix) return;
      const Scalar scalar = matrix->values->scalar;
      const bool is_complex = scalar.kind == 'c';
      file = {source, std::nullopt,
              element_for(source, is_complex, is_complex ? scalar.bytes == 8 : scalar.precision() == element_of<float>),
              check_square(source.label(), {matrix->rows, matrix->columns}), row_count(matrix->values->shape)};
    });
  }
  return file;
}

Array EntryFile::read_tiles(const Communicator& comm, const Tiling& tiling) const {
  Array tiles = tiling.allocate(element);
  std::memset(tiles.bytes(), 0, tiling.my_rows() * tiles.row_bytes());
  const std::string label = source.label();
  read_entries(
      comm, *this, [&](Index row, Index column) { return tiling.rank_of(row, column); },
      [&](std::span<const MatrixEntry> some) {
        with_scalar(element, [&](auto zero) { add_entries<decltype(zero)>(label, tiling, tiles, some); });
      });
  return tiles;
}

EntryList EntryFile::read_list(const Communicator& comm) const {
  EntryList list{source.label()};
  read_entries(
      comm, *this, [&](Index, Index) { return comm.rank(); },
      [&](std::span<const MatrixEntry> some) {
        for (const MatrixEntry& entry : some) append(list, entry, element.kind == Element::Kind::complex);
      });
  return list;
}

}  // namespace quinkit::determinant
