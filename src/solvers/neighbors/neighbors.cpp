#include <fmt/format.h>

#include "core/device_input.hpp"
#include "core/exchange.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "solvers/neighbors/answers.hpp"
#include "solvers/neighbors/tuning/recall.hpp"

namespace quinkit::neighbors {
namespace {

struct StoreLists {
  const List* lists;
  const Match* matches;
  Index width;
  Index* neighbors;
  double* scores;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    const List list = lists[item];
    warp.each(list.size, [&](int at) {
      neighbors[list.query * width + at] = matches[list.begin + at].row;
      scores[list.query * width + at] = matches[list.begin + at].score;
    });
  }
};

struct GatherScores {
  const double* scores;
  const Row* queries;
  Index width;
  double* gathered;

  KOKKOS_FUNCTION void operator()(Index at) const { gathered[at] = scores[queries[at / width] * width + at % width]; }
};

class NeighborSearch final : public Answers {
 public:
  NeighborSearch(const SharedRows& data, const SharedRows& queries, Searcher* searcher, const Scheme& scheme,
                 const SearchSpec& spec)
      : data_(data), queries_(queries), searcher_(searcher), rerank_(scheme.rerank), spec_(spec) {
    const Index places = queries.mine().size() * spec.neighbors;
    require_device_memory(
        data.comm(), 16 * static_cast<double>(places),
        fmt::format("{} for each of {}", counted(spec.neighbors, "neighbour"), counted(queries.total(), "row")));
    neighbors_.resize(places);
    neighbors_.fill(no_row);
    scores_.resize(places);
    scores_.fill(0);
    if (searcher == nullptr) postings_ = Postings::if_worthwhile(data, queries.total(), spec.neighbors);
  }

  Index steps() const override {
    return steps_for(queries_.total(), searcher_ != nullptr ? rows_per_step : rows_per_exact_step);
  }

  Index step(Index number, const Pause& pause) override {
    std::vector<Row> which = rows_in_step(queries_.mine(), number, steps());
    if (searcher_ == nullptr) {
      Lists lists;
      lists.assign(search_exactly(data_, queries_, which, Wanted{spec_.neighbors}, spec_.kernel, pause,
                                  postings_ ? &*postings_ : nullptr));
      store(lists);
      return 1;
    }
    const Index least_rows = 4096 * round_factor(data_.comm());  // for each rank
    const Index taken = std::min(steps() - number, divide_up(least_rows * data_.comm().size(),
                                                             std::max(rows_per_step, queries_.total() / steps())));
    for (Index next = number + 1; next < number + taken; ++next) {
      const std::vector<Row> more = rows_in_step(queries_.mine(), next, steps());
      which.insert(which.end(), more.begin(), more.end());
    }
    searcher_->build_tables(pause);
    const Index keep = rerank_ > 0 ? rerank_ : spec_.neighbors;
    for_each_round(which, searcher_->rounds_for(std::ssize(which), keep), [&](const std::vector<Row>& some) {
      pause();
      const Lists& lists =
          searcher_->shortlist(QueryBlock{queries_.local(), some, &queries_ == &data_ ? data_.first() : no_row}, keep);
      if (rerank_ > 0) score(queries_.local(), data_, lists, spec_.kernel);
      keep_best(lists, spec_.neighbors, spec_.kernel);
      store(lists);
    });
    return taken;
  }

  void save(Arrays& state) override {
    const Shape shape{queries_.total(), spec_.neighbors};
    state["neighbors"] = neighbors_.to_array(element_of<Index>, shape, queries_.mine());
    state["scores"] = scores_.to_array(element_of<double>, shape, queries_.mine());
  }

  void restore(const SavedState& saved) override {
    neighbors_ = DeviceArray<Index>(saved.read_rows(data_.comm(), "neighbors", queries_.mine()));
    scores_ = DeviceArray<double>(saved.read_rows(data_.comm(), "scores", queries_.mine()));
  }

  std::variant<Neighbors, Duplicates> conclude(const Pause& /*pause*/) override {
    return Neighbors{download_result<Index>(data_.comm(), neighbors_), download_result<double>(data_.comm(), scores_)};
  }

  double measure_recall(const Pause& pause) const override {
    const Index width = spec_.neighbors;
    const std::vector<Row> sample = sample_of(queries_, Use::measuring, spec_.seed);
    HostLists nearest = search_exactly(data_, queries_, sample, Wanted{width}, spec_.kernel, pause);
    const DeviceArray<Row> rows(sample);
    const DeviceArray<double> gathered(rows.size() * width);
    Kokkos::parallel_for("quinkit::neighbors::gather_scores", Loop(0, gathered.size()),
                         GatherScores{scores_.data(), rows.data(), width, gathered.data()});
    const std::vector<double> found = gathered.to_vector();
    Index hits = 0;
    Index wanted = 0;
    for (Index at = 0; at < rows.size(); ++at) {
      const Truth truth = Truth::of(nearest.of(nearest.lists[at]), width);
      hits += std::count_if(&found[at * width], &found[at * width] + width,
                            [&](double score) { return score >= truth.least; });
      wanted += static_cast<Index>(truth.wanted);
    }
    hits = data_.comm().total(hits);
    wanted = data_.comm().total(wanted);
    return wanted > 0 ? static_cast<double>(hits) / static_cast<double>(wanted) : 1;
  }

 private:
  void store(const Lists& lists) const {
    WarpLauncher().run(
        "quinkit::neighbors::store_lists", lists.lists.size(), {},
        StoreLists{lists.lists.data(), lists.matches.data(), spec_.neighbors, neighbors_.data(), scores_.data()});
  }

  const SharedRows& data_;
  const SharedRows& queries_;
  Searcher* searcher_;
  Index rerank_;
  SearchSpec spec_;
  std::optional<Postings> postings_;
  DeviceArray<Index> neighbors_;
  DeviceArray<double> scores_;
};

}  // namespace

std::unique_ptr<Answers> find_neighbors(const SharedRows& data, const SharedRows& queries, Searcher* searcher,
                                        const Scheme& scheme, const SearchSpec& spec) {
  return std::make_unique<NeighborSearch>(data, queries, searcher, scheme, spec);
}

}  // namespace quinkit::neighbors
