#include "bindings.hpp"
#include "core/hash.hpp"
#include "core/shingles.hpp"
#include "core/unicode.hpp"

namespace quinkit::python {
namespace {

// A dataset's checksum is the sum of its rows' hashes, as docs/running.md describes.

std::uint64_t checksum_of_rows(
    const nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>& rows) {
  const nb::gil_scoped_release released;
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < rows.shape(0); ++row)
    sum += hash_bytes(rows.data() + row * rows.shape(1), rows.shape(1), row);
  return sum;
}

std::uint64_t checksum_of_texts(const nb::list& texts) {
  std::uint64_t sum = 0;
  std::uint64_t row = 0;
  for (const nb::handle text : texts) {
    const auto bytes = nb::cast<nb::bytes>(text);
    sum += hash_bytes(bytes.c_str(), bytes.size(), row++);
  }
  return sum;
}

/// How many different shingles each text has, which those are, and how often each occurs.
nb::tuple count_shingles(const nb::list& texts, const nb::dict& given) {
  Shingler shingler({option<Index>(given, "shingle"), given.contains("of_characters"), given.contains("lowercase"),
                     given.contains("normalize"), given.contains("normalize_digits")},
                    option<Index>(given, "text_rules"));
  RowBatch batch;
  ParsedRow row;
  for (const std::string& document : to_documents(texts)) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    shingler.parse(document, row.features);
    batch.add(row, true);
  }
  return nb::make_tuple(to_numpy(std::move(batch.sizes)), to_numpy(std::move(batch.features)),
                        to_numpy(std::move(batch.values)));
}

}  // namespace

void bind_stored(nb::module_& module) {
  module.def("checksum_of_rows", checksum_of_rows);
  module.def("checksum_of_texts", checksum_of_texts);
  module.def("normal_name", [](const std::string& name) { return normal_name(name); });
  module.def("count_shingles", count_shingles);
}

}  // namespace quinkit::python
