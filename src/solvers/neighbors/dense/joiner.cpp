#include "solvers/neighbors/dense/joiner.hpp"

namespace quinkit::neighbors::dense {
namespace {

std::unique_ptr<PairFilter> make_filter(Kernel kernel, Index columns, [[maybe_unused]] Index rows) {
  std::unique_ptr<PairFilter> tuned;
#ifdef KOKKOS_ENABLE_CUDA
  if (kernel == Kernel::tuned) tuned = make_cuda_filter(columns, rows);
#else
  if (kernel == Kernel::tuned && is_host<Device>) tuned = make_cpu_filter(columns);
#endif
  return tuned ? std::move(tuned) : make_portable_filter(columns);
}

std::vector<Pair> reaching(std::span<Pair> finds, const Pool& left, const Pool& right, double threshold) {
  Pair* const pairs = finds.data();
  const Row* const left_numbers = left.numbers().data();
  const Row* const right_numbers = right.numbers().data();
  Kokkos::parallel_for(
      "quinkit::neighbors::number_pairs", Loop(0, std::ssize(finds)), KOKKOS_LAMBDA(Index at) {
        pairs[at].rows = Edge{left_numbers[pairs[at].rows.first], right_numbers[pairs[at].rows.second]};
      });
  std::vector<Pair> found(finds.size());
  copy_values<Host, Device>(found.data(), pairs, std::ssize(found));
  std::erase_if(found, [&](const Pair& pair) { return pair.score < threshold; });
  return found;
}

}  // namespace

Joiner::Joiner(const SharedRows& data, const SharedRows& queries, Kernel kernel)
    : data_(data),
      queries_(queries),
      kernel_(kernel),
      filter_(make_filter(kernel, data.local().layout.columns, data.mine().size() + queries.mine().size())),
      frame_(data, queries, filter_->rounding()),
      data_pool_(pool_of(data.local(), run_of(data.first(), data.mine().size()))),
      query_pool_(is_graph() ? data_pool_ : pool_of(queries.local(), run_of(queries.first(), queries.mine().size()))) {}

std::shared_ptr<Pool> Joiner::pool_of(Rows rows, const DeviceArray<Row>& numbers) const {
  auto pool = std::make_shared<Pool>(frame_, std::move(rows), numbers);
  pool->tags.resize(is_graph() ? numbers.size() : 0);
  copy_values<Device, Device>(pool->tags.data(), numbers.data(), pool->tags.size());
  return pool;
}

std::shared_ptr<Pool> Joiner::gather(const SharedRows& from, const std::vector<Row>& which) const {
  std::vector<Row> numbers = which;
  for (Row& number : numbers) number += from.first();
  Rows rows = gather_rows(comm(), from.select(which));
  return pool_of(std::move(rows), DeviceArray<Row>(comm().gather_all(numbers)));
}

void Joiner::meet(const Party& left, const Party& right, const std::vector<Job>& jobs, Learners learners,
                  const Errand& errand) {
  const bool is_mutual = learners == Learners::both && !errand.take;
  Meeting meeting{frame_.bound(), left.pool->side(left.members, true), right.pool->side(right.members, is_mutual)};
  if (is_mutual) meeting.right.tags = nullptr;
  // One of the nearest may be the row itself.
  if (learners == Learners::fresh_left && !errand.take)
    meeting.survey =
        static_cast<int>(left.pool->width()) + (meeting.left.tags != nullptr && meeting.right.tags != nullptr ? 1 : 0);
  filter_->start(meeting, jobs);
  while (comm().any(filter_->has_more())) {
    errand.pause();
    const std::span<Pair> finds = filter_->has_more() ? filter_->advance() : std::span<Pair>();
    if (is_mutual && left.pool->width() <= most_refined) left.pool->strike_known(finds, right.pool->numbers().data());
    score_pairs(left.pool->rows(), right.pool->rows(), finds, kernel_);
    if (errand.take) {
      errand.take(reaching(finds, *left.pool, *right.pool, errand.threshold), *left.pool, *right.pool);
      continue;
    }
    left.pool->offer(finds, false, right.pool->numbers().data());
    if (is_mutual) right.pool->offer(finds, true, left.pool->numbers().data());
  }
}

void Joiner::scan(const Party& left, const Party& right, const Errand& errand) {
  // The limits follow the lists only from run to run, so those grow by a factor.
  const Range all{0, right.members.size()};
  const auto longest = comm().most(all.end);
  for (Range run{0, errand.take ? longest : std::max<Index>(4096, 4 * left.pool->width())}; run.begin < longest;
       run = Range{run.end, 4 * run.end}) {
    meet(left, right, {Job{Range{0, left.members.size()}, overlap(run, all)}},
         run.begin == 0 ? Learners::fresh_left : Learners::left, errand);
  }
}

std::vector<Match> Joiner::search_exactly(const std::vector<Row>& which, Index width, double floor,
                                          const Pause& pause) {
  const std::shared_ptr<Pool> pool = gather(queries_, which);
  pool->want(Range{0, pool->count()}, width, floor);
  scan(Party::of(pool), Party::of(data_pool_), Errand{pause});
  if (comm().size() == 1) return pool->lists().to_vector();
  const std::vector<Row> numbers = pool->numbers().to_vector();
  std::vector<Pair> pairs = pool->listed_pairs();
  for (Pair& pair : pairs)
    pair.rows.first = static_cast<Row>(std::ranges::lower_bound(numbers, pair.rows.first) - numbers.begin());
  pool->offer(comm().gather_all(pairs));
  return pool->lists().to_vector();
}

Party Joiner::invite(const SharedRows& from, const DeviceArray<Row>& numbers) const {
  const std::shared_ptr<Pool>& home = &from == &data_ ? data_pool_ : query_pool_;
  if (comm().size() == 1) return {home, numbers};
  std::vector<Row> members = numbers.to_vector();
  std::vector<Row> wanted = members;
  sort_without_repeats(wanted);
  for (Row& member : members) member = static_cast<Row>(std::ranges::lower_bound(wanted, member) - wanted.begin());
  std::vector<Index> counts(comm().size());
  for (const Row row : wanted) ++counts[from.owner(row)];
  const Exchange exchange(comm(), counts);
  std::vector<Row> asked = exchange.send(wanted);
  for (Row& row : asked) row -= from.first();
  for (int rank = 0; rank < comm().size(); ++rank) counts[rank] = exchange.received_from(rank).size();
  const std::shared_ptr<Pool> pool = pool_of(send_rows(comm(), from.select(asked), counts), DeviceArray<Row>(wanted));

  std::vector<double> floors = exchange.reply(home->floors_of(asked));
  std::vector<Row> idle;
  for (Row at = 0; at < std::ssize(floors); ++at) {
    if (std::isnan(floors[at])) idle.push_back(at);
    floors[at] = std::nextafter(floors[at], -INFINITY);  // a lower row wins a tie
  }
  pool->idle(idle);
  if (&from == &queries_)
    pool->want(Range{0, pool->count()}, home->width(), home->floor(), DeviceArray<double>(floors).data());
  return {pool, DeviceArray<Row>(members)};
}

void Joiner::send_home(const Pool& visitors) const {
  if (&visitors == query_pool_.get() || visitors.width() == 0) return;
  std::vector<Pair> pairs =
      queries_.send_to_owners(visitors.listed_pairs(), [](const Pair& pair) { return pair.rows.first; });
  for (Pair& pair : pairs) pair.rows.first -= queries_.first();
  query_pool_->offer(pairs);
}

}  // namespace quinkit::neighbors::dense
