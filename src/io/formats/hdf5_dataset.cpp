#include <cstring>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/formats/array_file.hpp"
#include "io/formats/hdf5_input.hpp"
#include "io/store/stored_array.hpp"

namespace quinkit {
namespace {

/// For each value of a row whose axes are stored in reverse, in the stored order, its place in C order.
std::vector<Index> places_of_reversed(const Shape& shape) {
  std::vector<Index> places{0};
  Index stride = 1;
  for (std::size_t axis = shape.size() - 1; axis > 0; stride *= shape[axis--]) {
    std::vector<Index> finer;
    for (const Index place : places) {
      for (Index at = 0; at < shape[axis]; ++at) finer.push_back(place + at * stride);
    }
    places = finer;
  }
  return places;
}

class Hdf5Dataset : public ArrayFile {
 public:
  Hdf5Dataset(std::string path, const std::string& name, bool takes_batches)
      : path_(std::move(path)), input_(path_, name) {
    reading_hdf5(path_, [&] {
      shape = h5::shape_of(input_.dataset);
      // MATLAB stores the axes in reverse. That leaves its pages first, and transposing one keeps its determinant.
      is_reversed_ =
          h5::has_attribute(input_.dataset, "MATLAB_class") && shape.size() > 1 && !(takes_batches && shape.size() > 2);
      if (is_reversed_) std::ranges::reverse(shape);
      read_type();
      check_filters();
      checked_bytes(path_, shape, scalar.bytes);
      column_names = h5::read_texts(input_.dataset, "column_names");
      if (std::ssize(column_names) != row_width(shape)) column_names.clear();
      find_plain_layout();
    });
    shares_file = true;
  }

  void read(Range rows, const BlockVisitor& visit) override {
    const Index row_bytes = row_width(shape) * scalar.bytes;
    reading_hdf5(path_, [&] {
      const Index slab_rows = rows_per_slab(row_bytes);
      std::vector<std::byte> buffer(std::min(slab_rows, rows.size()) * row_bytes);
      for (Index first = rows.begin / slab_rows * slab_rows; first < rows.end; first += slab_rows) {
        const Range slab = overlap(rows, {first, first + slab_rows});
        is_reversed_ ? read_reversed(slab, buffer.data()) : h5::read_rows(input_.dataset, type_, slab, buffer.data());
        visit({slab, {0, row_width(shape)}, buffer.data(), row_bytes});
      }
    });
  }

  Array read_keys(Range rows) override {
    Array keys;
    reading_hdf5(path_, [&] {
      const std::string name = h5::read_text(input_.dataset, "row_keys");
      if (name.empty()) return;
      const StoredArray stored(h5::open_object(input_.file, split(input_.name, '/').front()), name);
      keys = stored.read(rows);
      keys.column_names = stored.column_names();
    });
    return keys;
  }

  std::optional<PlainLayout> plain_layout() const override { return plain_; }

 private:
  void find_plain_layout() {
    const h5::Handle layout(H5Dget_create_plist(input_.dataset));
    if (is_reversed_ || H5Pget_layout(layout) != H5D_CONTIGUOUS || H5Pget_external_count(layout) != 0) return;
    std::string holder(path_.size() + 2, '\0');  // a link may lead to another file
    const bool is_here = H5Fget_name(input_.dataset, holder.data(), holder.size()) >= 0 && path_ == holder.c_str();
    const haddr_t first = H5Dget_offset(input_.dataset);
    if (is_here && first != HADDR_UNDEF && H5Dget_storage_size(input_.dataset) > 0 &&
        H5Tequal(h5::Handle(H5Dget_type(input_.dataset)), type_) > 0)
      plain_ = PlainLayout{static_cast<Index>(first)};
  }

  void read_type() {
    const h5::Handle stored(H5Dget_type(input_.dataset));
    if (h5::is_complex(stored)) {
      type_ = h5::type_of(h5::element_of_type(stored));
      scalar = {'c', static_cast<int>(H5Tget_size(type_))};
      return;
    }
    const H5T_class_t kind = H5Tget_class(stored);
    if (kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM) {  // h5py stores truth values as an enum
      refuse("{}: the dataset {} does not hold numbers", path_, in_quotes(input_.name));
    }
    type_ = h5::Handle(H5Tget_native_type(stored, H5T_DIR_ASCEND));
    const char letter = kind == H5T_FLOAT ? 'f' : H5Tget_sign(type_) == H5T_SGN_NONE ? 'u' : 'i';
    scalar = {letter, static_cast<int>(H5Tget_size(type_))};
  }

  void check_filters() const {
    const h5::Handle layout(H5Dget_create_plist(input_.dataset));
    for (int at = 0; at < H5Pget_nfilters(layout); ++at) {
      std::string name(64, '\0');
      const H5Z_filter_t filter =
          H5Pget_filter2(layout, at, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
      if (H5Zfilter_avail(filter) > 0) continue;
      refuse(
          "{}: the dataset {} is packed with the filter {} (number {}), which this HDF5 lacks; point "
          "HDF5_PLUGIN_PATH to its plug-in, or repack the file with gzip",
          path_, in_quotes(input_.name), in_quotes(name.substr(0, name.find('\0'))), filter);
    }
  }

  void read_reversed(Range rows, std::byte* into) const {
    std::vector<hsize_t> count(shape.rbegin(), shape.rend());
    std::vector<hsize_t> start(shape.size());
    start.back() = rows.begin;
    count.back() = rows.size();
    const h5::Handle in_file(H5Dget_space(input_.dataset));
    h5::check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    const std::vector<Index> places = places_of_reversed(shape);
    const Index bytes = scalar.bytes;
    std::vector<std::byte> stored(rows.size() * places.size() * bytes);
    h5::check(H5Dread(input_.dataset, type_, h5::space_of({count.begin(), count.end()}), in_file, H5P_DEFAULT,
                      stored.data()));
    for (Index row = 0; row < rows.size(); ++row) {
      for (Index at = 0; at < std::ssize(places); ++at)
        std::memcpy(into + (row * std::ssize(places) + places[at]) * bytes, &stored[(at * rows.size() + row) * bytes],
                    bytes);
    }
  }

  /// Whole chunks where they fit, since a compressed one is unpacked once for every slab that touches it.
  Index rows_per_slab(Index row_bytes) const {
    const Index rows = divide_up(block_bytes, std::max<Index>(row_bytes, 1));
    const h5::Handle layout(H5Dget_create_plist(input_.dataset));
    std::vector<hsize_t> chunk(std::max<std::size_t>(shape.size(), 1), 1);
    if (H5Pget_layout(layout) == H5D_CHUNKED)
      h5::check(H5Pget_chunk(layout, static_cast<int>(chunk.size()), chunk.data()));
    return std::min(round_up(rows, static_cast<Index>(is_reversed_ ? chunk.back() : chunk.front())), 24 * rows);
  }

  std::string path_;
  Hdf5Input input_;
  h5::Handle type_;
  bool is_reversed_ = false;
  std::optional<PlainLayout> plain_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_hdf5(const std::string& path, const std::string& dataset, bool takes_batches) {
  return std::make_unique<Hdf5Dataset>(path, dataset, takes_batches);
}

}  // namespace quinkit
