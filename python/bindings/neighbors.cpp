#include <quinkit/neighbors.hpp>

#include "bindings.hpp"

namespace quinkit::python {
namespace {

using neighbors::Metric;

neighbors::Data data_of(Call& call, const Rows& rows, Metric metric) {
  const Tensor& values = std::get<0>(rows);
  if (metric == Metric::jaccard) return sets_of(call, rows);
  if (is_sparse(rows))
    return holds<float>(values) ? sparse_rows_of<float>(call, rows) : sparse_rows_of<double>(call, rows);
  if (holds<float>(values)) return view_of<float>(call, values, "X");
  return view_of<double>(call, values, "X");
}

nb::tuple search(Call& call, const Rows& rows, const std::optional<Rows>& queries, const nb::dict& given) {
  const auto metric = choice<Metric>(given, "metric");
  const neighbors::Options options{.neighbors = option<Index>(given, "neighbors"),
                                   .recall = option<double>(given, "recall"),
                                   .seed = option<std::uint64_t>(given, "seed")};
  const neighbors::Data indexed = data_of(call, rows, metric);
  const auto asked = queries ? std::optional(data_of(call, *queries, metric)) : std::nullopt;
  const neighbors::Neighbors found = call.run([&](const Context& context) {
    neighbors::NeighborIndex index(context, metric);
    index.add(indexed);
    return call.finish(index.start_search(options, asked));
  });
  return nb::make_tuple(to_numpy(found.rows), to_numpy(found.scores), found.method.recall);
}

nb::dict find_duplicates(Call& call, const nb::list& texts, const nb::dict& given) {
  std::vector<std::string> documents = to_documents(texts);
  const auto threshold = option<double>(given, "threshold");
  const Shingling shingling{.length = option<Index>(given, "shingle"),
                            .normalize = option<bool>(given, "normalize"),
                            .normalize_digits = option<bool>(given, "normalize_digits")};
  const neighbors::Options options{.seed = option<std::uint64_t>(given, "seed"),
                                   .linkage = choice<neighbors::Linkage>(given, "linkage")};
  const neighbors::Duplicates found = call.run([&](const Context& context) {
    SparseRows sets;
    interruptibly(context, [&] { sets = neighbors::shingle(documents, shingling); });
    documents = std::vector<std::string>();
    neighbors::NeighborIndex index(context, Metric::jaccard);
    index.add(std::move(sets));
    return call.finish(index.start_duplicates(threshold, options));
  });
  nb::dict results;
  results["pairs"] = found.pair_count ? to_numpy(found.pairs) : nb::none();
  results["scores"] = found.pair_count ? to_numpy(found.scores) : nb::none();
  results["groups"] = to_numpy(found.groups);
  results["keeper"] = to_numpy(found.keeper);
  results["keep"] = to_numpy(found.keep);
  return results;
}

}  // namespace

std::vector<std::string> to_documents(const nb::list& texts) {
  std::vector<std::string> documents;
  documents.reserve(texts.size());
  for (const nb::handle text : texts) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    // Through bytes, since a str that is asked for its UTF-8 keeps that copy for as long as it lives. A lone surrogate,
    // as scraped text has them, becomes a question mark.
    const nb::bytes encoded = nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "replace"));
    if (!encoded.is_valid()) throw nb::python_error();
    documents.emplace_back(encoded.c_str(), encoded.size());
  }
  return documents;
}

void bind_neighbors(nb::module_& module) {
  module.def("search", search, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("find_duplicates", find_duplicates);
}

}  // namespace quinkit::python
