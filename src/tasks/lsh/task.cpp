#include "tasks/lsh/task.hpp"

#include <numeric>

#include "core/memory.hpp"
#include "tasks/lsh/answers.hpp"
#include "tasks/lsh/corpus_task.hpp"
#include "tasks/solver_task.hpp"

namespace quinkit::lsh {
namespace {

template <class Result>
class SearchTask final : public SolverTask<Result> {
 public:
  SearchTask(const Communicator& comm, const Settings& settings, Inputs inputs)
      : SolverTask<Result>(comm, settings),
        inputs_(std::move(inputs)),
        index_(Access::context(comm), metric_of(settings, inputs_.treatment)) {}

  Arrays results() override {
    Arrays answers = answers_of(this->comm_, inputs_, this->result_);
    summary_ = summary_of(this->settings_, inputs_, this->result_, answers);
    if (inputs_.options.keep_tables) add_index(answers);
    return answers;
  }

  std::string summary() const override { return summary_; }

 private:
  Solver<Result> start(const Context& /*context*/) override {
    fill_index();
    const neighbors::Options& options = inputs_.options;
    std::optional<neighbors::Data> queries;
    if (inputs_.queries) queries = inputs_.queries->hand_over_rows();
    if constexpr (std::is_same_v<Result, neighbors::Neighbors>) {
      return index_.start_search(options, std::move(queries));
    } else if constexpr (std::is_same_v<Result, neighbors::Matches>) {
      return index_.start_matches(this->settings_.real("threshold"), options, std::move(queries.value()));
    } else {
      if (inputs_.preference.rule == "last") {
        const Range mine = this->comm_.my_share(index_.size());
        inputs_.priorities.resize(mine.size());
        std::ranges::iota(inputs_.priorities, mine.begin);
      }
      OptionalView<double> priorities;
      if (inputs_.preference.rule != "first") priorities.emplace(inputs_.priorities);
      Solver<Result> solver = index_.start_duplicates(this->settings_.real("threshold"), options, priorities);
      if (!options.keep_tables || !inputs_.preference.reads_rows()) inputs_.priorities = std::vector<double>();
      return solver;
    }
  }

  void fill_index() {
    if (inputs_.corpus) load_sets(index_, inputs_.corpus->sets(), inputs_.workspace.value());
    if (inputs_.saved) load_rows(index_, inputs_.saved->hand_over_rows());
    if (inputs_.data) index_.add(inputs_.data->hand_over_rows());
    if (const auto keys = inputs_.index ? inputs_.index->keys() : std::nullopt) load_keys(index_, *keys);
    if (inputs_.index && inputs_.treatment.encoding && inputs_.treatment.has_values)
      load_cells(index_, inputs_.index->cells());
  }

  void add_index(Arrays& results) const {
    neighbors::SavedIndex saved = save_index(index_);
    if (const std::shared_ptr<const Corpus>& corpus = inputs_.corpus) {
      saved.sizes = corpus->sizes();
      saved.features = corpus->features();
      if (results.contains("text_bytes")) results["index/lengths"] = corpus->lengths();
    }
    store_index(saved, inputs_.treatment, results);
    if (inputs_.index) results["index/earlier_files"] = Array::of(inputs_.index->hashes());
    if (inputs_.preference.rule == "first") return;
    Array& priorities = results["index/priorities"] =
        Array::in_rank_order(this->comm_, element_of<double>, {std::ssize(inputs_.priorities)});
    std::ranges::copy(inputs_.priorities, priorities.data<double>());
    priorities.metric = inputs_.preference.rule;
  }

  Inputs inputs_;
  neighbors::NeighborIndex index_;
  std::string summary_;
};

}  // namespace

std::unique_ptr<Task> make_search(const Communicator& comm, const Settings& settings, Inputs inputs) {
  if (!settings.has("threshold"))
    return std::make_unique<SearchTask<neighbors::Neighbors>>(comm, settings, std::move(inputs));
  if (inputs.queries) return std::make_unique<SearchTask<neighbors::Matches>>(comm, settings, std::move(inputs));
  return std::make_unique<SearchTask<neighbors::Duplicates>>(comm, settings, std::move(inputs));
}

std::unique_ptr<Task> load(const SourceContext& context, const Settings& settings) {
  Inputs inputs = begin_inputs(context, settings);
  if (is_corpus(context, settings, inputs)) return load_corpus(context, settings, std::move(inputs));
  read_rows(context, settings, inputs);
  read_queries(context, settings, inputs);
  if (!settings.has("threshold")) {
    const Index query_count = (inputs.queries ? inputs.queries->origin : inputs.origin).offsets.back();
    constexpr double bytes_per_neighbor = sizeof(Index) + sizeof(double);
    require_host_memory(
        context.comm,
        bytes_per_neighbor * static_cast<double>(context.comm.my_share(query_count).size() * inputs.options.neighbors),
        fmt::format("{}, with {} neighbors for each of {} rows,", settings.where(), inputs.options.neighbors,
                    query_count));
  }
  return make_search(context.comm, settings, std::move(inputs));
}

}  // namespace quinkit::lsh
