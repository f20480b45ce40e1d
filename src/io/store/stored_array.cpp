#include "io/store/stored_array.hpp"

#include <fmt/format.h>

#include <atomic>

#include "core/hash.hpp"
#include "core/threads.hpp"

namespace quinkit {
namespace {

std::uint64_t checksum_of_my_rows(const Array& array) {
  const Index row_bytes = array.row_bytes();
  const bool is_ragged = array.element() == ragged_text;
  std::atomic<std::uint64_t> sum = 0;
  const Index block = divide_up(1 << 18, row_bytes + 1);
  for_each_block("quinkit::checksum", array.rows().size(), block, [&](Range rows, int) {
    std::uint64_t part = 0;
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Index number = array.rows().begin + row;
      part += is_ragged ? hash_text(array.text(row), number)
                        : hash_bytes(array.bytes() + row * row_bytes, row_bytes, number);
    }
    sum += part;
  });
  return sum;
}

}  // namespace

std::uint64_t checksum_of(const Communicator& comm, const Array& array) {
  std::uint64_t sum = 0;
  array.for_each_piece([&](const Array& piece) { sum += checksum_of_my_rows(piece); });
  if (array.is_distributed()) comm.sum(std::span(&sum, 1));
  return sum;
}

h5::Handle create_dataset(hid_t group, const std::string& name, const Array& array, std::uint64_t checksum) {
  h5::Handle dataset = h5::create_dataset(group, name, h5::type_of(array.element()), array.shape());
  h5::write_attribute(dataset, "checksum", Array::scalar(static_cast<Index>(checksum)));
  if (!array.column_names.empty()) h5::write_attribute(dataset, "column_names", Array::of_texts(array.column_names));
  if (!array.row_keys.empty()) h5::write_text(dataset, "row_keys", array.row_keys);
  if (!array.value_names.empty()) h5::write_text(dataset, "value_names", array.value_names);
  if (!array.metric.empty()) h5::write_text(dataset, "metric", array.metric);
  if (!array.reading.empty()) h5::write_map(dataset, "reading", array.reading);
  return dataset;
}

void write_my_rows(hid_t dataset, const Array& array) {
  const h5::Handle type = h5::type_of(array.element());
  array.for_each_piece([&](const Array& piece) { h5::write_rows(dataset, type, piece.rows(), piece.bytes()); });
}

StoredArray::StoredArray(hid_t group, const std::string& name)
    : name_(name),
      dataset_(H5Dopen2(group, name.c_str(), H5P_DEFAULT)),
      element_(h5::element_of_type(h5::Handle(H5Dget_type(dataset_)))),
      shape_(h5::shape_of(dataset_)) {}

std::vector<std::string> StoredArray::column_names() const { return h5::read_texts(dataset_, "column_names"); }
std::string StoredArray::row_keys() const { return h5::read_text(dataset_, "row_keys"); }

std::string StoredArray::value_names() const { return h5::read_text(dataset_, "value_names"); }

std::string StoredArray::metric() const { return h5::read_text(dataset_, "metric"); }

TextMap StoredArray::reading() const { return h5::read_map(dataset_, "reading"); }

std::optional<Index> StoredArray::file_offset() const {
  const haddr_t offset = H5Dget_offset(dataset_);
  return offset == HADDR_UNDEF ? std::nullopt : std::optional(static_cast<Index>(offset));
}

Array StoredArray::read(Range rows) const {
  if (rows.end > total_rows()) throw h5::Error(fmt::format("{} has fewer rows than the input", name_));
  Array array = Array::distributed(element_, shape_, rows);
  h5::read_rows(dataset_, h5::type_of(element_), rows, array.bytes());
  if (element_ == ragged_text) array.keep_alive(h5::own_texts(array.values<char*>()));
  return array;
}

Array StoredArray::read_whole() const {
  Array array = read({0, total_rows()}).as_whole();
  array.column_names = column_names();
  verify(checksum_of_my_rows(array));
  return array;
}

std::uint64_t StoredArray::stream(Range rows, const std::function<void(const Array&)>& visit) const {
  const Index slab_rows = divide_up(Index{8} << 20, row_width(shape_) * element_.bytes + 1);
  std::uint64_t sum = 0;
  for (Index first = rows.begin; first < rows.end; first += slab_rows) {
    const Array slab = read({first, std::min(rows.end, first + slab_rows)});
    sum += checksum_of_my_rows(slab);
    visit(slab);
  }
  return sum;
}

void StoredArray::verify(std::uint64_t checksum) const {
  if (h5::read_attribute(dataset_, "checksum").values<Index>().front() != static_cast<Index>(checksum)) {
    throw h5::Error(fmt::format("the checksum of {} does not match", name_));
  }
}

}  // namespace quinkit
