#include "tasks/determinant/inputs.hpp"

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/runtime.hpp"
#include "core/text.hpp"

namespace quinkit::determinant {
namespace {

const DenseRequest as_matrices{.matrices = true};

Method method_of(const Settings& stage) {
  const bool cholesky = stage.has("method") ? stage.is("method", "cholesky") : is_kernel(stage);
  return cholesky ? Method::cholesky : Method::lu;
}

void check_keys(const Settings& stage) {
  check_kernel_keys(stage, method_of(stage));
  if (stage.has("grid") && stage.integers("grid").size() != 2) stage.refuse_key("grid", "takes two numbers, [P, Q]");
  if (!stage.is("storage", "sparse")) return;
  if (!takes_sparse())
    stage.refuse_key("storage", "sparse needs MUMPS, and this Quinkit was built without it; see docs/building.md");
  if (is_kernel(stage)) stage.refuse_key("storage", "a kernel matrix is dense; remove this key");
  stage.refuse_changed({"block", "grid"}, "is only for 'storage: dense'; remove it");
}

Options options_of(const Settings& stage) {
  Options options{method_of(stage), stage.optional_integer("block")};
  if (const std::vector<Index> grid = stage.integers("grid"); !grid.empty()) options.grid = {grid[0], grid[1]};
  return options;
}

using RequireMemory = void (*)(const Communicator&, double, const std::string&);

void require_tiles(RequireMemory require, const Communicator& comm, Index ranks, const Options& options, Index order,
                   Element element, const std::string& label) {
  require(comm, bytes_of(tiling_of(options, order, ranks, comm.rank() % ranks), element),
          fmt::format("{0}, a {1} x {1} matrix,", label, order));
}

/// `require_room` refuses if the dense matrix does not fit.
bool is_stored_sparse(const Settings& stage, const EntryFile& file, const std::function<void()>& require_room) {
  if (!stage.is("storage", "auto") || !takes_sparse()) return stage.is("storage", "sparse");
  if (!file.header) return true;
  // With fewer entries than rows, the size is more likely a mistake than the matrix singular.
  if (!file.header->has_coordinates || file.entries < file.order) return false;
  // Below this order the dense factorisation takes a fraction of a second, and also gives the pivots.
  constexpr Index min_sparse_order = 2000;
  const bool has_dense_keys = stage.has("block") || stage.has("grid");
  if (file.order >= min_sparse_order && file.entries / file.order <= file.order / 100 && !has_dense_keys) return true;
  try {
    require_room();
  } catch (const InputError&) {
    return true;
  }
  return false;
}

Inputs read_entry_file(const Communicator& comm, const Settings& stage, const EntryFile& file) {
  Inputs inputs{options_of(stage), file.element, file.order};
  const std::string label = file.source.label();
  const auto require_room = [&] {
    require_tiles(require_device_memory, comm, comm.size(), inputs.options, file.order, file.element, label);
    if (has_gpu())
      require_tiles(require_host_memory, comm, comm.size(), inputs.options, file.order, file.element, label);
  };
  if (is_stored_sparse(stage, file, require_room)) {
    inputs.matrix = file.read_list(comm);
  } else {
    require_room();
    const Tiling tiling = choose_tiling(comm, inputs.options, inputs.order);
    inputs.matrix = Tiles{label, tiling, file.read_tiles(comm, tiling)};
  }
  return inputs;
}

Inputs read_array(const SourceContext& context, const Settings& stage, const Source& source) {
  const Communicator& comm = context.comm;
  const bool is_sparse = stage.is("storage", "sparse");
  // Several ranks deal a matrix out through the host.
  const Dense dense =
      read_dense(context, source.settings, {.matrices = true, .to_gpu = comm.size() == 1 && !is_sparse});
  Inputs inputs{options_of(stage), dense.element(), check_square(source.label(), dense.shape), dense};
  if (dense.shape.size() == 3) {
    const bool is_to_upload = has_gpu() && dense.memory == Memory::host;
    const Index bytes = 2 * (answer_element(inputs.element).bytes + 8) + (is_to_upload ? dense.values.row_bytes() : 0);
    require_device_memory(comm, static_cast<double>(dense.values.rows().size() * bytes),
                          fmt::format("{}, of shape {},", dense.files.front(), format_shape(dense.shape)));
  } else if (is_sparse) {
    inputs.matrix = list_entries(dense);
  } else if (has_gpu()) {  // on the host the tiles take the place of the rows
    require_tiles(require_device_memory, comm, comm.size(), inputs.options, inputs.order, inputs.element,
                  source.label());
  }
  return inputs;
}

}  // namespace

TaskOutline outline(const OutlineContext& context, const Settings& stage) {
  check_keys(stage);
  const Options options = options_of(stage);
  const auto ranks = static_cast<double>(context.ranks);
  TaskOutline outline;
  ArrayOutline input;
  bool is_sparse = stage.is("storage", "sparse");
  std::optional<Index> entries;
  if (is_kernel(stage)) {
    input = outline_process(context, stage, options, outline);
  } else if (const Source source(context.comm, stage.map("matrix"));
             const auto file = EntryFile::open(context.comm, source)) {
    input = {{file->order, file->order}, file->element};
    is_sparse = is_stored_sparse(stage, *file, [&] {
      require_tiles(require_host_memory, context.comm, context.ranks, options, file->order, file->element, "");
    });
    if (is_sparse) entries = file->entries;
  } else {
    input = outline_dense(context.comm, source.settings, context.earlier, as_matrices);
    // Only a table's rows are ever estimated, and a result with one axis is no matrix however long it is.
    if (input.exact || input.shape.size() == 1) check_square(source.label(), input.shape);
  }

  const bool is_batch = input.shape.size() == 3;
  if (is_batch && is_sparse) stage.refuse_key("storage", "sparse is for one matrix, and this is a batch");
  const Shape each = is_batch ? Shape{input.shape[0]} : Shape{};
  const ArrayOutline answer{each, answer_element(input.element), input.exact};
  const ArrayOutline real{each, element_of<double>, input.exact};
  outline.results.insert({{"sign", answer}, {"det", answer}, {"logabsdet", real}, {"pivot_ratio", real}});
  if (!is_batch && !is_sparse) outline.results["pivots"] = input.one_per_row(element_of<double>);
  outline.is_lower_bound = is_sparse;  // its fill shows only in the analysis
  if (is_batch) {
    outline.bytes = (input.bytes() + 4 * answer.bytes() + 4 * real.bytes()) / ranks;
  } else if (entries) {
    outline.bytes = static_cast<double>(*entries) * static_cast<double>(32 + 5 * answer.element.bytes) / ranks;
  } else if (!is_kernel(stage)) {
    outline.bytes =
        bytes_of(tiling_of(options, input.shape.empty() ? 1 : input.shape.back(), context.ranks, 0), input.element);
  }
  return outline;
}

Inputs read_inputs(const SourceContext& context, const Settings& stage) {
  if (is_kernel(stage)) {
    Process process(context, stage, options_of(stage));
    return {options_of(stage), process.element(), process.order(), std::move(process)};
  }
  const Source source(context.comm, stage.map("matrix"));
  const std::optional<EntryFile> file = EntryFile::open(context.comm, source);
  Inputs inputs = file ? read_entry_file(context.comm, stage, *file) : read_array(context, stage, source);
  if (context.run != nullptr) inputs.memory = context.run->memory;
  return inputs;
}

}  // namespace quinkit::determinant
