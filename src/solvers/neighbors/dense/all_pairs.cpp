#include "solvers/neighbors/blocks.hpp"
#include "solvers/neighbors/dense/schedule.hpp"

namespace quinkit::neighbors::dense {
namespace {

/// The rows lie in an odd number of blocks around a circle, and a block meets the half that follows it. A step takes a
/// band of distances. The first bands are narrow, since the limits are still loose.
class Bands final : public Schedule {
 public:
  explicit Bands(Joiner& joiner) : joiner_(joiner), rows_(joiner.data().total()), blocks_(divide_up(rows_, 1024) | 1) {
    const Index distances = blocks_ / 2 + 1;
    const Index widest = std::max<Index>(16, distances / 4000);
    for (Range band{0, 1}; band.begin < distances; band = Range{band.end, band.end + std::min(band.end, widest)})
      bands_.push_back(overlap(band, Range{0, distances}));
  }

  Index steps() const override { return std::ssize(bands_); }

  void run(Index step, const Errand& errand) override {
    const Range band = bands_[step];
    const Range mine = joiner_.data().mine();
    const Range blocks = mine.size() == 0 ? Range()
                                          : Range{share_of_row(rows_, blocks_, mine.begin),
                                                  share_of_row(rows_, blocks_, mine.end - 1) + 1};
    const Index first = start_of(blocks.begin + band.begin);
    std::vector<Job> jobs;
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      const Range left = overlap(share(rows_, blocks_, block), mine);
      jobs.push_back(Job{Range{left.begin - mine.begin, left.end - mine.begin},
                         Range{start_of(block + band.begin) - first, start_of(block + band.end) - first}});
      if (step == 0 && errand.take) jobs.back().diagonal = mine.begin - first;
    }
    const Party right = joiner_.invite(joiner_.data(), run_of(first, jobs.empty() ? 0 : jobs.back().right.end, rows_));
    joiner_.meet(Party::of(joiner_.data_pool()), right, jobs, step == 0 ? Learners::fresh_left : Learners::both,
                 errand);
    joiner_.send_home(*right.pool);
  }

 private:
  /// The blocks and the rows go on counting beyond one turn.
  Index start_of(Index block) const { return block / blocks_ * rows_ + share(rows_, blocks_, block % blocks_).begin; }

  Joiner& joiner_;
  Index rows_;
  Index blocks_;
  std::vector<Range> bands_;
};

/// Every rank gets a block of queries, and scans its own rows.
class QueryBlocks final : public Schedule {
 public:
  QueryBlocks(Joiner& joiner, Index first_query) : joiner_(joiner), wanted_{first_query, joiner.queries().total()} {}

  Index steps() const override { return steps_for(wanted_.size(), rows_per_exact_step); }

  void run(Index step, const Errand& errand) override {
    const SharedRows& queries = joiner_.queries();
    const Pool& home = *joiner_.query_pool();
    const std::vector<Row> which = rows_in_step(queries.mine(), step, steps(), wanted_.begin);
    const std::vector<double> floors = home.floors_of(which);
    std::vector<Row> active;
    for (std::size_t at = 0; at < which.size(); ++at) {
      if (!std::isnan(floors[at])) active.push_back(which[at]);
    }
    const Index at_once = std::clamp<Index>((1 << 22) / (home.width() + 1), 1, 2 * rows_per_exact_step);
    for_each_round(active, divide_up(queries.comm().total(std::ssize(active)), at_once),
                   [&](const std::vector<Row>& some) {
                     const std::shared_ptr<Pool> block = joiner_.gather(queries, some);
                     block->want(Range{0, block->count()}, home.width(), home.floor());
                     joiner_.scan(Party::of(block), Party::of(joiner_.data_pool()), errand);
                     joiner_.send_home(*block);
                   });
  }

 private:
  Joiner& joiner_;
  Range wanted_;
};

}  // namespace

std::unique_ptr<Schedule> schedule_all_pairs(Joiner& joiner, Index first_query) {
  if (joiner.is_graph() && first_query == 0) return std::make_unique<Bands>(joiner);
  return std::make_unique<QueryBlocks>(joiner, first_query);
}

}  // namespace quinkit::neighbors::dense
