#include "tasks/lsh/inputs.hpp"

#include "core/error.hpp"
#include "core/exchange.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::lsh {
namespace {

/// This rank's even share of two runs of values, each of which the ranks hold in their order. Collective.
template <class T>
std::vector<T> even_share_of(const Communicator& comm, const std::vector<T>& first, const std::vector<T>& second) {
  const Index before = comm.total(std::ssize(first));
  const Range mine = comm.my_share(before + comm.total(std::ssize(second)));
  std::vector<T> share = reshare<T>(comm, first, comm.total_before(std::ssize(first)), mine);
  const std::vector<T> rest = reshare<T>(comm, second, before + comm.total_before(std::ssize(second)), mine);
  share.insert(share.end(), rest.begin(), rest.end());
  return share;
}

/// Rows without keys get empty ones. Collective.
std::optional<Array> appended_keys(const Communicator& comm, const RowOrigin& first, const RowOrigin& added) {
  const std::optional<Array>& some = first.keys ? first.keys : added.keys;
  if (!some) return std::nullopt;
  const Index total = first.offsets.back() + added.offsets.back();
  std::vector<std::string> keys;
  for (const RowOrigin* const part : {&first, &added}) {
    const Range rows = part->keys ? part->keys->rows() : comm.my_share(part->offsets.back());
    std::vector<std::string> outgoing(comm.size());
    for (Index row = rows.begin; row < rows.end; ++row) {
      outgoing[share_of_row(total, comm.size(), row + (part == &added ? first.offsets.back() : 0))]
          .append(part->keys ? part->keys->text(row - rows.begin) : "")
          .push_back('\0');
    }
    std::ranges::move(split(join(comm.exchange(outgoing, 1), ""), '\0'), std::back_inserter(keys));
    keys.pop_back();
  }
  return as_keys(comm, keys, some->column_names.empty() ? "key" : some->column_names.front());
}

}  // namespace

neighbors::Options options_of(const Settings& settings, std::uint64_t seed) {
  neighbors::Options options{.pairs = settings.truth("pairs"),
                             .max_pairs = settings.integer("max_pairs"),
                             .recall = settings.optional_real("recall"),
                             .keep_tables = settings.truth("save_index"),
                             .kernel = settings.choice<Kernel>("kernel"),
                             .seed = seed,
                             .partitions = settings.optional_integer("partitions"),
                             .rounds = settings.optional_integer("rounds"),
                             .linkage = settings.choice<neighbors::Linkage>("linkage")};
  if (settings.has("neighbors")) options.neighbors = settings.integer("neighbors");
  for (const neighbors::SchemePart& part : neighbors::scheme_parts)
    options.*part.in_options = settings.optional_integer(part.range.name);
  blaming_keys(settings, [&] { options.check(); });
  return options;
}

RowOrigin appended(RowOrigin first, const RowOrigin& added) {
  const Index before = first.offsets.back();
  first.files.insert(first.files.end(), added.files.begin(), added.files.end());
  for (const Index offset : std::span(added.offsets).subspan(1)) first.offsets.push_back(before + offset);
  return {std::nullopt, first.files, first.offsets, true};
}

Inputs begin_inputs(const SourceContext& context, const Settings& settings) {
  Inputs inputs{options_of(settings, context.seed)};
  if (settings.has("index")) inputs.index = std::make_shared<StoredIndex>(context, settings);
  inputs.treatment = inputs.index ? inputs.index->treatment() : treatment_for(settings);
  if (settings.has("threshold") && !settings.has("queries"))
    inputs.preference = Preference::of(settings, inputs.index ? inputs.index->preferred() : "");
  if (inputs.options.keep_tables && !inputs.has_new_rows())
    settings.refuse_key("save_index", "has no use here, since 'index' is saved already with these rows; remove it");
  return inputs;
}

void read_rows(const SourceContext& context, const Settings& settings, Inputs& inputs) {
  const Communicator& comm = context.comm;
  std::vector<double> saved_priorities;
  if (inputs.index) {
    inputs.origin = inputs.saved.emplace(inputs.index->load()).origin;
    comm.together([&] {
      if (inputs.preference.reads_rows())
        saved_priorities = inputs.index->priorities(inputs.preference, comm.my_share(inputs.index->rows()));
    });
  }
  if (inputs.has_new_rows()) {
    const Collection& data =
        inputs.data.emplace(read_collection(context, settings.map("data"), inputs.treatment, inputs.index != nullptr));
    if (inputs.preference.reads_rows()) inputs.priorities = read_priorities(context, settings, inputs.preference, data);
    if (inputs.index) {
      const std::optional<Array> keys = appended_keys(comm, inputs.origin, data.origin);
      (inputs.origin = appended(inputs.origin, data.origin)).keys = keys;
    } else {
      inputs.origin = data.origin;
      inputs.treatment = data.treatment;
    }
  }
  if (inputs.index) inputs.priorities = even_share_of(comm, saved_priorities, inputs.priorities);
}

void read_queries(const SourceContext& context, const Settings& settings, Inputs& inputs) {
  if (!settings.has("queries")) return;
  const Treatment& treatment = inputs.treatment;
  const Collection& queries =
      inputs.queries.emplace(read_collection(context, settings.map("queries"), treatment, true));
  if (!settings.is("metric", "containment") || !queries.sizes || treatment.shingling.value_or(Shingling{1}).length == 1)
    return;
  const Index brief = context.comm.total(std::ranges::count(queries.sizes->values<Index>(), 1));
  if (brief > 0)
    context.comm.warn(fmt::format(
        "{} of the queries {} no longer than a shingle, and one that is shorter is found only in a document that has "
        "nothing else; lower the data's 'shingle'",
        brief, brief == 1 ? "is" : "are"));
}

}  // namespace quinkit::lsh
