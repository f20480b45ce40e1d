#include "io/store/copy_group.hpp"

namespace quinkit {
namespace {

using h5::Handle;

void copy_attributes(hid_t from, hid_t to) {
  std::vector<std::string> names;
  const auto keep_name = [](hid_t, const char* name, const H5A_info_t*, void* found) -> herr_t {
    static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
  };
  h5::check(H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, nullptr, keep_name, &names));
  for (const std::string& name : names) {
    const Handle attribute(H5Aopen(from, name.c_str(), H5P_DEFAULT));
    const Handle type(H5Aget_type(attribute));
    const Handle space(H5Aget_space(attribute));
    std::string value(H5Tget_size(type) * H5Sget_simple_extent_npoints(space), '\0');
    h5::check(H5Aread(attribute, type, value.data()));
    h5::check(
        H5Awrite(Handle(H5Acreate2(to, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT)), type, value.data()));
  }
}

}  // namespace

void copy_group(hid_t from, hid_t to) {
  copy_attributes(from, to);
  std::vector<std::byte> slab;
  for (const std::string& name : h5::datasets_under(from)) {
    const Handle source = h5::open_object(from, name);
    const Handle type(H5Dget_type(source));
    const Shape shape = h5::shape_of(source);
    Handle copy = h5::create_dataset(to, name, type, shape);
    copy_attributes(source, copy);
    const Index row_bytes = row_width(shape) * static_cast<Index>(H5Tget_size(type));
    const Index slab_rows = divide_up(Index{8} << 20, row_bytes + 1);
    for (Index first = 0; first < row_count(shape); first += slab_rows) {
      const Range rows{first, std::min(first + slab_rows, row_count(shape))};
      slab.resize(rows.size() * row_bytes);
      h5::read_rows(source, type, rows, slab.data());
      const auto texts = h5::own_texts(
          {reinterpret_cast<char**>(slab.data()), h5::is_ragged_text(type) ? slab.size() / sizeof(char*) : 0});
      h5::write_rows(copy, type, rows, slab.data());
    }
    copy.close();
  }
}

}  // namespace quinkit
