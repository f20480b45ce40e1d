#include <fmt/format.h>

#include "core/device_input.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "solvers/neighbors/dense/answers.hpp"
#include "solvers/neighbors/dense/sample.hpp"

namespace quinkit::neighbors::dense {
namespace {

/// The first `kept` of each list.
void split_lists(const Pool& pool, Index kept, DeviceArray<Index>& all_rows, DeviceArray<double>& all_scores) {
  all_rows.resize(pool.count() * kept);
  all_scores.resize(pool.count() * kept);
  const Layout layout = pool.rows().layout;
  const Index width = pool.width();
  const Match* const matches = pool.lists().data();
  Index* const rows = all_rows.data();
  double* const scores = all_scores.data();
  Kokkos::parallel_for(
      "quinkit::neighbors::split_lists", Loop(0, all_rows.size()), KOKKOS_LAMBDA(Index at) {
        const Match match = matches[at / kept * width + at % kept];
        rows[at] = match.row;
        scores[at] = match.row == no_row ? 0 : layout.flipped(match.score);
      });
}

class NeighborSearch final : public Answers {
 public:
  NeighborSearch(Means means, const SearchSpec& spec, Index width)
      : means_(means),
        queries_(means.joiner.queries()),
        pool_(*means.joiner.query_pool()),
        layout_(pool_.rows().layout),
        spec_(spec) {
    require_device_memory(
        queries_.comm(), 32 * static_cast<double>(pool_.count() * width),
        fmt::format("{} for each of {}", counted(spec.neighbors, "neighbour"), counted(queries_.total(), "row")));
    pool_.want(Range{0, pool_.count()}, width, layout_.least_score());
  }

  Index steps() const override { return means_.schedule.steps(); }

  Index step(Index number, const Pause& pause) override {
    means_.schedule.run(number, Errand{pause});
    return 1;
  }

  void save(Arrays& state) override {
    DeviceArray<Index> rows;
    DeviceArray<double> scores;
    split_lists(pool_, pool_.width(), rows, scores);
    const Shape shape{queries_.total(), pool_.width()};
    state["neighbors"] = rows.to_array(element_of<Index>, shape, queries_.mine());
    state["scores"] = scores.to_array(element_of<double>, shape, queries_.mine());
  }

  void restore(const SavedState& saved) override {
    const Array rows = saved.read_rows(queries_.comm(), "neighbors", queries_.mine());
    const Array scores = saved.read_rows(queries_.comm(), "scores", queries_.mine());
    std::vector<Match> lists(pool_.lists().size());
    for (std::size_t at = 0; at < lists.size(); ++at) {
      const auto row = static_cast<Row>(rows.data<Index>()[at]);
      lists[at] = Match{row == no_row ? layout_.least_score() : layout_.flipped(scores.data<double>()[at]), row};
    }
    pool_.want_more(lists);
  }

  std::variant<Neighbors, Duplicates> conclude(const Pause& /*pause*/) override {
    DeviceArray<Index> rows;
    DeviceArray<double> scores;
    split_lists(pool_, spec_.neighbors, rows, scores);
    found_ = Neighbors{download_result<Index>(queries_.comm(), rows), download_result<double>(queries_.comm(), scores)};
    if (means_.joiner.is_graph()) answer_copies();
    return found_;
  }

  double measure_recall(const Pause& pause) const override {
    const auto list_of = [&](Index query) {
      std::vector<Match> list;
      for (Index at = query * spec_.neighbors; at < (query + 1) * spec_.neighbors; ++at)
        list.push_back(Match{layout_.flipped(found_.scores[at]), static_cast<Row>(found_.rows[at])});
      return list;
    };
    return 1 - share_missed(Sample(means_.joiner, spec_, Use::measuring, pause).misses(list_of), false);
  }

 private:
  /// A stand-in's neighbors are all lower copies, so they are those of the higher ones too.
  void answer_copies() {
    const Index width = spec_.neighbors;
    const std::vector<Row>& stand_ins = means_.stand_ins;
    std::vector<Row> wanted;
    for (Row at = 0; at < std::ssize(stand_ins); ++at) {
      if (stand_ins[at] != queries_.first() + at) wanted.push_back(stand_ins[at]);
    }
    sort_without_repeats(wanted);
    const std::vector<Match> lists =
        queries_.ask_about<Match>(wanted, width, [&](const std::vector<Row>& asked, std::vector<Match>& answers) {
          for (Index at = 0; at < std::ssize(answers); ++at) {
            const Index place = asked[at / width] * width + at % width;
            answers[at] = Match{found_.scores[place], static_cast<Row>(found_.rows[place])};
          }
        });
    for (Row row = 0; row < std::ssize(stand_ins); ++row) {
      if (stand_ins[row] == queries_.first() + row) continue;
      const Match* const list = &lists[(std::ranges::lower_bound(wanted, stand_ins[row]) - wanted.begin()) * width];
      for (Index at = 0; at < width; ++at) {
        found_.rows[row * width + at] = list[at].row;
        found_.scores[row * width + at] = list[at].score;
      }
    }
  }

  Means means_;
  const SharedRows& queries_;
  Pool& pool_;
  Layout layout_;
  SearchSpec spec_;
  Neighbors found_;
};

}  // namespace

std::unique_ptr<Answers> find_neighbors(Means means, const SearchSpec& spec, Index width) {
  return std::make_unique<NeighborSearch>(means, spec, width);
}

}  // namespace quinkit::neighbors::dense
