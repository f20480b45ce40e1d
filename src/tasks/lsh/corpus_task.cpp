#include "tasks/lsh/corpus_task.hpp"

#include <bit>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "io/corpus/corpus_reader.hpp"
#include "solvers/neighbors/matches/match_list.hpp"
#include "solvers/neighbors/matches/query_index.hpp"
#include "tasks/lsh/answers.hpp"

namespace quinkit::lsh {
namespace {

using MakeTask = std::function<std::unique_ptr<Task>(const CorpusReader*)>;

/// The steps of a reader, and then those of the task that it leads to. What has been read is in scratch, and not in
/// the state.
class ReadingFirst final : public Task {
 public:
  ReadingFirst(std::unique_ptr<CorpusReader> reader, MakeTask make)
      : reader_(std::move(reader)), make_(std::move(make)) {}

  void prepare() override {}
  void restore(const StoredStage& stored) override {
    while (is_reading()) step([] {});
    rest_->restore(stored);
  }
  bool has_work() const override { return is_reading() || rest_->has_work(); }
  bool is_reading() const override { return !rest_; }

  void step(const Pause& pause) override {
    if (rest_) return rest_->step(pause);
    reader_->step();
    if (reader_->has_work()) return;
    std::unique_ptr<Task> rest = make_(reader_.get());
    rest->prepare();
    rest_ = std::move(rest);
  }

  Progress progress() const override {
    const Progress rest = rest_ ? rest_->progress() : Progress{0, 0, "reading"};
    return {reader_->steps_done() + rest.done, reader_->steps() + rest.total, rest.detail};
  }
  Arrays state() override { return rest_ ? rest_->state() : Arrays(); }
  Arrays settled_state() override { return rest_ ? rest_->settled_state() : Arrays(); }
  void conclude(const Pause& pause) override { rest_->conclude(pause); }
  Arrays results() override { return rest_->results(); }
  std::string summary() const override { return rest_->summary(); }

 private:
  std::unique_ptr<CorpusReader> reader_;
  MakeTask make_;
  std::unique_ptr<Task> rest_;
};

/// For a corpus that has passed the queries as it was read. A document's words are its matches: a query and a score.
class MatchedCorpus final : public Task {
 public:
  MatchedCorpus(Communicator comm, Settings settings, Inputs inputs)
      : comm_(std::move(comm)), settings_(std::move(settings)), inputs_(std::move(inputs)) {}

  void prepare() override {}
  void restore(const StoredStage& /*stored*/) override {}
  bool has_work() const override { return false; }
  void step(const Pause& /*pause*/) override {}
  Progress progress() const override { return {}; }
  Arrays state() override { return {}; }

  void conclude(const Pause& pause) override {
    const Range mine = inputs_.corpus->mine();
    const std::shared_ptr<const StoredSets> sets = inputs_.corpus->sets();
    neighbors::MatchList list(comm_, mine, comm_.my_share(inputs_.queries.value().origin.offsets.back()),
                              inputs_.options);
    for (Range some; comm_.any(some.end < mine.size());) {
      pause();
      some.begin = some.end;
      for (Index words = 0; words < 1 << 18 && some.end < mine.size();) words += 1 + sets->size(some.end++);
      std::vector<neighbors::Pair> pairs;
      comm_.together([&] {
        const std::vector<std::uint64_t> words = sets->read(some);
        auto next = words.begin();
        for (Index row = some.begin; row < some.end; ++row) {
          for (const auto end = next + sets->size(row); next != end; next += 2)
            pairs.push_back({{static_cast<neighbors::Row>(next[0]), static_cast<neighbors::Row>(mine.begin + row)},
                             std::bit_cast<double>(next[1])});
        }
      });
      list.add(pairs);
    }
    found_ = list.conclude();
  }

  Arrays results() override { return answers_ = answers_of(comm_, inputs_, found_); }
  std::string summary() const override { return summary_of(settings_, inputs_, found_, answers_); }

 private:
  Communicator comm_;
  Settings settings_;
  Inputs inputs_;
  neighbors::Matches found_;
  Arrays answers_;
};

/// Keeps each document's matches among the queries, which it takes.
Digest matching_digest(const Communicator& comm, const Settings& settings, Collection& queries) {
  const Array features = std::exchange(queries.features, std::nullopt).value();
  const auto index = std::make_shared<const neighbors::QueryIndex>(
      comm, queries.sizes.value().to_vector<Index>(),
      features.element().bytes == 8 ? features.to_vector<std::uint64_t>()
                                    : std::vector<std::uint64_t>(features.values<std::uint32_t>().begin(),
                                                                 features.values<std::uint32_t>().end()),
      metric_of(settings, Treatment()), settings.real("threshold"));
  const auto reduce = [index](std::vector<std::uint64_t>& words) {
    const std::vector<neighbors::QueryIndex::Match> matches = index->matches_of(words);
    words.clear();
    for (const auto& [query, score] : matches)
      words.insert(words.end(), {static_cast<std::uint64_t>(query), std::bit_cast<std::uint64_t>(score)});
  };
  return {.reduce = reduce, .recipe = index->hash()};
}

/// Each rank's rows are consecutive, so an index's go to the first ranks and new ones to the others. Neither kind gets
/// fewer than half of the ranks that its size asks for.
int ranks_for_index(const Communicator& comm, const Inputs& inputs, Index all_rows) {
  if (!inputs.index) return 0;
  if (!inputs.has_new_rows()) return comm.size();
  return static_cast<int>(
      std::clamp<Index>(comm.size() * inputs.index->rows() / all_rows, 1, std::max(1, comm.size() / 2)));
}

/// `reader` is null if all rows are the index's.
void gather_corpus(const Communicator& comm, const CorpusReader* reader, const CorpusBudget& budget, int index_ranks,
                   Inputs& inputs) {
  std::vector<Corpus::Input> parts;
  std::optional<std::vector<std::string>> heading;
  if (inputs.index) {
    parts.push_back(inputs.index->open_corpus(index_ranks, inputs.preference, budget.make_segment_store()));
    inputs.origin = inputs.index->origin();
    heading = inputs.index->key_heading();
  }
  if (reader != nullptr) {
    const DocumentReader& documents = reader->reader();
    for (Segment& segment : reader->segments()) parts.push_back({std::move(segment)});
    const RowOrigin added{std::nullopt, documents.source().paths, reader->offsets(), documents.source().sharded};
    inputs.origin = inputs.index ? appended(inputs.origin, added) : added;
    if (!heading && documents.reading().contains("key")) heading = {documents.reading().at("key")};
  }
  constexpr Index most_rows = std::numeric_limits<neighbors::Row>::max();
  if (inputs.origin.offsets.back() > most_rows)
    refuse("{}: there are {} documents, and lsh takes {}", inputs.origin.files.front(), inputs.origin.offsets.back(),
           most_rows);
  inputs.corpus = std::make_shared<const Corpus>(comm, parts);
  inputs.workspace = budget.workspace();
  if (!inputs.queries) budget.check_resident(comm, inputs.corpus->mine().size());
  if (heading) inputs.origin.keys.emplace(inputs.corpus->keys()).column_names = *heading;
  if (inputs.preference.reads_rows()) comm.together([&] { inputs.priorities = inputs.corpus->priorities(); });
}

}  // namespace

bool is_corpus(const SourceContext& context, const Settings& settings, const Inputs& inputs) {
  // A stage that is run again and again keeps its rows in memory.
  if (!settings.has("threshold") || inputs.treatment.has_values || context.run == nullptr) return false;
  if (inputs.index && (settings.has("queries") || !inputs.treatment.shingling)) return false;
  return !inputs.has_new_rows() || content_like(context.comm, Source(context.comm, settings.map("data")),
                                                inputs.treatment, inputs.index != nullptr) == Content::documents;
}

std::unique_ptr<Task> load_corpus(const SourceContext& context, const Settings& settings, Inputs inputs) {
  const Communicator& comm = context.comm;
  std::unique_ptr<const DocumentReader> documents;
  SparseOutline added;
  if (inputs.has_new_rows()) {
    const SparseRequest like{.shingling = inputs.treatment.shingling, .reading = inputs.treatment.reading};
    documents =
        std::make_unique<DocumentReader>(context, Source(comm, settings.map("data")), like, inputs.preference.field());
    added = documents->outline(false);
    if (!inputs.index) inputs.treatment = {.shingling = documents->shingling(), .reading = documents->reading()};
  }
  read_queries(context, settings, inputs);
  const SparseOutline queries{0, inputs.queries ? inputs.queries->features.value().total_rows() : 0};
  const Index rows = added.rows + (inputs.index ? inputs.index->rows() : 0);
  const CorpusBudget budget(comm, *context.run, split(settings.where(), '.').back(),
                            CorpusNeeds(added, rows, inputs.queries ? &queries : nullptr));
  const int index_ranks = ranks_for_index(comm, inputs, rows);

  std::unique_ptr<CorpusReader> reader;
  if (documents) {
    Digest digest = inputs.queries ? matching_digest(comm, settings, *inputs.queries)
                                   : Digest{.priority = inputs.preference.in_documents(),
                                            .recipe = hash_text(inputs.preference.rule)};
    reader = std::make_unique<CorpusReader>(context, std::move(documents), std::move(digest), budget,
                                            index_ranks % comm.size());
  }
  const MakeTask make = [comm, settings, budget, index_ranks,
                         inputs](const CorpusReader* finished) -> std::unique_ptr<Task> {
    Inputs whole = inputs;
    gather_corpus(comm, finished, budget, index_ranks, whole);
    if (whole.queries) return std::make_unique<MatchedCorpus>(comm, settings, std::move(whole));
    return make_search(comm, settings, std::move(whole));
  };
  return reader && reader->has_work() ? std::make_unique<ReadingFirst>(std::move(reader), make) : make(reader.get());
}

}  // namespace quinkit::lsh
