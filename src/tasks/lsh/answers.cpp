#include "tasks/lsh/answers.hpp"

#include <fmt/format.h>

#include "core/access.hpp"

namespace quinkit::lsh {
namespace {

/// Each rank has the rows after those of the rank before. No `width` gives a vector.
template <class T>
Array in_rank_order(const Communicator& comm, const Values<T>& values, std::optional<Index> width = {}) {
  const Index rows = values.size() / width.value_or(1);
  const Index first = comm.total_before(rows);
  Shape shape{comm.total(rows)};
  if (width) shape.push_back(*width);
  return array_of(values, shape, {first, first + rows});
}

void add_origins(const Inputs& inputs, Arrays& answers) {
  inputs.origin.save_origin(answers);
  if (inputs.treatment.is_euclidean && answers.contains("scores")) answers["scores"].metric = "euclidean";
  if (inputs.queries) inputs.queries->origin.save_origin(answers, "queries/");
  const auto name_rows = [&](std::initializer_list<const char*> names, const char* keys) {
    for (const char* name : names) {
      if (answers.contains(name) && answers.contains(keys)) answers[name].row_keys = keys;
    }
  };
  name_rows({"groups", "keep", "keeper", "keeper_score"}, "keys");
  name_rows({"keep_queries"}, "queries/keys");
  if (answers.contains("neighbors")) name_rows({"neighbors", "scores"}, inputs.queries ? "queries/keys" : "keys");
  for (const char* name : {"neighbors", "pairs", "groups", "keeper"}) {
    if (answers.contains(name) && answers.contains("keys")) answers[name].value_names = "keys";
  }
}

void add_method(const neighbors::Method& method, Arrays& answers) {
  if (method.recall) answers["recall"] = Array::scalar(*method.recall);
  for (const neighbors::SchemePart& part : neighbors::scheme_parts)
    answers[result_name(part)] = Array::scalar(method.scheme.is_exact() ? 0 : method.scheme.*part.in_scheme);
  answers["settings/partitions"] = Array::scalar(method.scheme.partitions);
  answers["settings/rounds"] = Array::scalar(method.scheme.rounds);
}

void add_pairs(const Communicator& comm, const neighbors::Pairs& found, Arrays& answers) {
  if (!found.pair_count) return;
  answers["pairs"] = in_rank_order(comm, found.pairs, 2);
  answers["scores"] = in_rank_order(comm, found.scores);
}

void add_text_bytes(const Communicator& comm, const Inputs& inputs, const Values<std::int8_t>& keep, Arrays& answers) {
  if (!inputs.corpus || (inputs.index && !inputs.index->has_lengths())) return;
  std::array<Index, 2> bytes{};
  comm.together([&] { bytes = inputs.corpus->text_bytes({keep.begin(), keep.end()}); });
  comm.sum(bytes);
  answers["text_bytes"] = Array::scalar(bytes[0]);
  answers["kept_bytes"] = Array::scalar(bytes[1]);
}

/// Of each group's keeper; or, if that is an index's row whose text is gone, of the group's last row.
Array excerpts_of(const Communicator& comm, const Inputs& inputs, const neighbors::Duplicates& found) {
  const Corpus& corpus = *inputs.corpus;
  const Index first_new = inputs.index ? inputs.index->rows() : 0;
  const std::map<Index, std::string> saved = inputs.index ? inputs.index->excerpts() : std::map<Index, std::string>();
  std::vector<std::string> excerpts;
  for (const neighbors::Group& group : found.largest) {
    Index row = group.keeper;
    for (Index other = std::max(first_new, corpus.mine().begin); group.keeper < first_new && other < corpus.mine().end;
         ++other)
      row = found.keeper[other - corpus.mine().begin] == group.keeper ? other : row;
    row = comm.most(row);
    std::vector<std::string> mine;
    comm.together([&] {
      if (corpus.mine().contains(row))
        mine = {saved.contains(group.keeper) ? saved.at(group.keeper) : corpus.excerpt(row)};
    });
    excerpts.push_back(comm.gather_all(mine).front());
  }
  return Array::of_texts(excerpts);
}

std::string queries_in(const Inputs& inputs) {
  const Index count = inputs.queries.value().origin.offsets.back();
  return fmt::format("{} {}", count, count == 1 ? "query" : "queries");
}

std::string with_method(const std::string& answer, const neighbors::Method& method, bool has_threshold) {
  return fmt::format(
      "{}, by {}{}", answer, describe(method.scheme, method.target_recall, has_threshold),
      method.recall && !method.scheme.is_exact() ? fmt::format("; recall {:.3f} on a sample", *method.recall) : "");
}

/// "90 of 100 rows to keep at similarity 0.8 (93.1% of the text), 12 pairs"
std::string kept_in(const Settings& settings, const Inputs& inputs, Index kept, const neighbors::Pairs& found,
                    const Arrays& answers) {
  std::string text =
      fmt::format("{} of {} to keep at {} {}", format_count(kept), counted(inputs.origin.offsets.back(), "row"),
                  settings.is("metric", "containment") ? "containment"
                  : inputs.treatment.is_euclidean      ? "distance"
                                                       : "similarity",
                  settings.real("threshold"));
  const auto number = [&](const char* name) {
    return answers.contains(name) ? static_cast<double>(*answers.at(name).data<Index>()) : 0;
  };
  if (number("text_bytes") > 0)
    text += fmt::format(" ({:.1f}% of the text)", 100 * number("kept_bytes") / number("text_bytes"));
  return found.pair_count ? text + ", " + counted(*found.pair_count, "pair") : text;
}

}  // namespace

Arrays answers_of(const Communicator& comm, const Inputs& inputs, const neighbors::Neighbors& found) {
  Arrays answers{{"neighbors", in_rank_order(comm, found.rows, inputs.options.neighbors)},
                 {"scores", in_rank_order(comm, found.scores, inputs.options.neighbors)}};
  add_origins(inputs, answers);
  add_method(found.method, answers);
  return answers;
}

Arrays answers_of(const Communicator& comm, const Inputs& inputs, const neighbors::Duplicates& found) {
  Arrays answers{{"groups", in_rank_order(comm, found.groups)},
                 {"keep", in_rank_order(comm, found.keep)},
                 {"keeper", in_rank_order(comm, found.keeper)},
                 {"keeper_score", in_rank_order(comm, found.keeper_score)}};
  add_pairs(comm, found, answers);
  add_origins(inputs, answers);
  add_method(found.method, answers);
  add_text_bytes(comm, inputs, found.keep, answers);
  std::vector<Index> keepers;
  std::vector<Index> sizes;
  for (const neighbors::Group& group : found.largest) {
    keepers.push_back(group.keeper);
    sizes.push_back(group.size);
  }
  answers["largest/keepers"] = Array::of(keepers);
  answers["largest/sizes"] = Array::of(sizes);
  if (inputs.corpus) answers["largest/excerpts"] = excerpts_of(comm, inputs, found);
  return answers;
}

Arrays answers_of(const Communicator& comm, const Inputs& inputs, const neighbors::Matches& found) {
  Arrays answers{{"keep", in_rank_order(comm, found.keep)}, {"keep_queries", in_rank_order(comm, found.keep_queries)}};
  add_pairs(comm, found, answers);
  if (found.pair_count) answers["pairs"].column_names = {"query", "row"};
  add_origins(inputs, answers);
  add_text_bytes(comm, inputs, found.keep, answers);
  return answers;
}

std::string summary_of(const Settings& /*settings*/, const Inputs& inputs, const neighbors::Neighbors& found,
                       const Arrays& /*answers*/) {
  return with_method(
      fmt::format("{} for each of {}{}", counted(inputs.options.neighbors, "neighbour"),
                  inputs.queries ? queries_in(inputs) + " among " : "", counted(inputs.origin.offsets.back(), "row")),
      found.method, false);
}

std::string summary_of(const Settings& settings, const Inputs& inputs, const neighbors::Duplicates& found,
                       const Arrays& answers) {
  std::string text = with_method(kept_in(settings, inputs, found.kept, found, answers), found.method, true);
  if (found.distant > 0)
    text += fmt::format("; {} dropped only through a chain of pairs, {} the threshold to the keeper",
                        counted(found.distant, "row"), inputs.treatment.is_euclidean ? "beyond" : "below");
  if (found.empty > 0)
    text += fmt::format("; {} kept", counted(found.empty, inputs.treatment.shingling ? "empty document" : "empty row"));
  return text;
}

std::string summary_of(const Settings& settings, const Inputs& inputs, const neighbors::Matches& found,
                       const Arrays& answers) {
  return fmt::format("{}; {} of {} found, by exact search", kept_in(settings, inputs, found.kept, found, answers),
                     format_count(inputs.queries.value().origin.offsets.back() - found.kept_queries),
                     queries_in(inputs));
}

}  // namespace quinkit::lsh
