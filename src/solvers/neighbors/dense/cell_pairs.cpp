// A step takes some of each query's probes, in some of the cells. The ranks share out those cells, and invite their
// rows.

#include <numeric>

#include "solvers/neighbors/dense/schedule.hpp"

namespace quinkit::neighbors::dense {
namespace {

/// Rows' numbers, in the order of some cells.
struct Members {
  /// For each cell, and last their number.
  std::vector<Index> starts;
  DeviceArray<Row> rows;

  Range in(Index cell) const { return {starts[cell], starts[cell + 1]}; }
};

/// A counting sort: the first pass has no `rows`.
struct Sort {
  const Row* assigned;
  Index width;
  Range probes;
  Range cells;
  Row first_row;
  Index* next;
  Row* rows;

  KOKKOS_FUNCTION void operator()(Index position) const {
    for (Index probe = probes.begin; probe < probes.end; ++probe) {
      const Index cell = assigned[position * width + probe];
      if (cell < cells.begin || cell >= cells.end) continue;
      const Index place =
          is_host<Device> ? next[cell - cells.begin]++ : Kokkos::atomic_fetch_add(&next[cell - cells.begin], Index{1});
      if (rows != nullptr) rows[place] = first_row + static_cast<Row>(position);
    }
  }

  /// One thread of the host is quicker than several with atomics, and leaves the rows in order.
  void run(Range positions) const {
    if (!is_host<Device>)
      return Kokkos::parallel_for("quinkit::neighbors::sort_members", Loop(positions.begin, positions.end), *this);
    for (Index position = positions.begin; position < positions.end; ++position) (*this)(position);
  }
};

/// This rank's, from `first_row` on.
Members members_of(const Assignment& assignment, Range probes, Range cells, Index first_row) {
  const Range mine = assignment.rows().mine();
  const Range positions{std::clamp(first_row, mine.begin, mine.end) - mine.begin, mine.size()};
  DeviceArray<Index> next(cells.size() + 1);
  next.fill(0);
  Sort sort{assignment.cells().data(),    assignment.width(), probes, cells,
            static_cast<Row>(mine.begin), next.data(),        nullptr};
  sort.run(positions);
  Members members{next.to_vector()};
  std::exclusive_scan(members.starts.begin(), members.starts.end(), members.starts.begin(), Index{0});
  members.rows.resize(members.starts.back());
  next.assign(members.starts);
  sort.rows = members.rows.data();
  sort.run(positions);
  return members;
}

/// Gives rank r all ranks' members of the cells from `cuts[r]` up to the next cut. Collective.
Members deal_out(const Communicator& comm, const Members& members, std::span<const Index> cuts) {
  std::vector<Index> counts(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank)
    counts[rank] = members.starts[cuts[rank + 1]] - members.starts[cuts[rank]];
  const Range sent{members.starts[cuts.front()], members.starts[cuts.back()]};
  const std::vector<Row> rows = members.rows.to_vector(sent);
  std::vector<Edge> records;
  for (Index cell = cuts.front(); cell < cuts.back(); ++cell) {
    for (Index at = members.starts[cell]; at < members.starts[cell + 1]; ++at)
      records.push_back(Edge{static_cast<Row>(cell), rows[at - sent.begin]});
  }
  records = Exchange(comm, counts).send(records);
  const Index first = cuts[comm.rank()];
  Members dealt{std::vector<Index>(cuts[comm.rank() + 1] - first + 1)};
  for (const Edge& record : records) ++dealt.starts[record.first - first + 1];
  std::partial_sum(dealt.starts.begin(), dealt.starts.end(), dealt.starts.begin());
  std::vector<Index> next = dealt.starts;
  std::vector<Row> sorted(records.size());
  for (const Edge& record : records) sorted[next[record.first - first]++] = record.second;
  dealt.rows.assign(sorted);
  return dealt;
}

/// Moves the rows with the median tag, which is that of any majority, to the end. Returns how many they are.
Index set_majority_aside(std::span<Row> members, const std::vector<Row>& tags) {
  const auto tag_of = [&](Row member) { return tags[member]; };
  std::ranges::nth_element(members, members.begin() + std::ssize(members) / 2, {}, tag_of);
  const Row median = tag_of(members[members.size() / 2]);
  return members.end() -
         std::partition(members.begin(), members.end(), [&](Row member) { return tag_of(member) != median; });
}

/// In a large cell, more and more rows at a time meet those after them. Once a crowd is one group, its rows have no
/// turn. Collective.
void pair_within_cells(Joiner& joiner, const Party& party, const Members& cells, const Errand& errand) {
  constexpr Index small = 4096;
  // For each cell, the rows that are still to have a turn, and all that are still to be met.
  std::vector<Job> open;
  for (Index cell = 0; cell + 1 < std::ssize(cells.starts); ++cell)
    open.push_back(Job{cells.in(cell), cells.in(cell), 0});
  for (Index turn = 64;; turn *= 2) {
    std::vector<Job> jobs = open;
    for (std::size_t at = 0; at < jobs.size(); ++at) {
      Range& left = jobs[at].left;
      if (jobs[at].right.size() > small) left.end = std::min(left.end, left.begin + turn);
      open[at].left.begin = open[at].right.begin = left.end;
    }
    joiner.meet(party, party, jobs, Learners::left, errand);
    std::erase_if(open, [](const Job& rest) { return rest.left.size() == 0; });
    if (!joiner.comm().any(!open.empty())) return;
    const std::vector<Row> tags = party.pool->tags.to_vector();
    for (Job& rest : open) {
      std::vector<Row> members = party.members.to_vector(rest.right);
      rest.left.end = rest.right.end - set_majority_aside(members, tags);
      party.members.copy_in(rest.right.begin, members.data(), rest.right.size());
    }
  }
}

class CellPairs final : public Schedule {
 public:
  CellPairs(Joiner& joiner, Index cells, const Assignment& homes, const Assignment& probes, Index first_query)
      : joiner_(joiner), homes_(homes), probes_(probes), first_query_(first_query) {
    constexpr double pairs_per_step = 2e10;
    const double pairs_per_probe = static_cast<double>(probes.rows().total() - first_query) *
                                   static_cast<double>(homes.rows().total()) / static_cast<double>(cells);
    // The nearest cells come first, since they tighten the limits most.
    for (Range some{0, 1}; some.begin < probes.width();
         some = Range{some.end, std::min({4 * some.end, some.end + 16, probes.width()})}) {
      const auto slices =
          static_cast<Index>(std::clamp(pairs_per_probe * static_cast<double>(some.size()) / pairs_per_step, 1.0,
                                        static_cast<double>(divide_up(cells, 1024))));
      for (Index slice = 0; slice < slices; ++slice) steps_.push_back(Step{some, share(cells, slices, slice)});
    }
  }

  Index steps() const override { return std::ssize(steps_); }

  void run(Index number, const Errand& errand) override {
    const Step step = steps_[number];
    const Communicator& comm = joiner_.comm();
    const Members& hosts = hosts_in(step.cells);
    const Members guests = is_among_hosts(step) ? hosts : members_of(probes_, step.probes, step.cells, first_query_);
    if (comm.size() == 1) return meet(step, guests, hosts, errand);
    const std::vector<Index> cuts = cut_cells(guests, hosts);
    for (std::size_t first = 0; first + 1 < cuts.size(); first += comm.size()) {
      const std::span<const Index> round(&cuts[first], comm.size() + 1);
      const Members my_hosts = deal_out(comm, hosts, round);
      meet(step, is_among_hosts(step) ? my_hosts : deal_out(comm, guests, round), my_hosts, errand);
    }
  }

 private:
  struct Step {
    Range probes;
    Range cells;
  };

  /// With few cells, all steps have the same.
  const Members& hosts_in(Range cells) {
    if (cells.begin != hosted_.begin || cells.end != hosted_.end) hosts_ = members_of(homes_, Range{0, 1}, cells, 0);
    hosted_ = cells;
    return hosts_;
  }

  bool is_among_hosts(const Step& step) const {
    return joiner_.is_graph() && step.probes.begin == 0 && first_query_ == 0;
  }

  /// Into a run for each rank and round, with about as many members in each: half of what a rank holds, or fewer.
  std::vector<Index> cut_cells(const Members& guests, const Members& hosts) const {
    const Communicator& comm = joiner_.comm();
    std::vector<Index> before(hosts.starts.size());
    std::ranges::transform(guests.starts, hosts.starts, before.begin(), std::plus());
    comm.sum(before);
    const Index at_once =
        std::max<Index>(Index{comm.size()} << 14, std::max(homes_.rows().total(), probes_.rows().total()) / 2);
    const Index runs = std::max<Index>(1, divide_up(before.back(), at_once)) * comm.size();
    std::vector<Index> cuts(runs + 1, std::ssize(before) - 1);
    for (Index run = 0; run < runs; ++run)
      cuts[run] = std::ranges::lower_bound(before, share(before.back(), runs, run).begin) - before.begin();
    return cuts;
  }

  void meet(const Step& step, const Members& guests, const Members& hosts, const Errand& errand) {
    const Party right = joiner_.invite(joiner_.data(), hosts.rows);
    if (is_among_hosts(step) && errand.take) return pair_within_cells(joiner_, right, hosts, errand);
    std::vector<Job> jobs;
    for (Index cell = 0; cell + 1 < std::ssize(hosts.starts); ++cell)
      jobs.push_back(Job{guests.in(cell), hosts.in(cell)});
    const Party left = is_among_hosts(step) ? right : joiner_.invite(joiner_.queries(), guests.rows);
    const Learners learners = step.probes.begin == 0 ? Learners::fresh_left
                              : joiner_.is_graph()   ? Learners::both
                                                     : Learners::left;
    joiner_.meet(left, right, jobs, learners, errand);
    joiner_.send_home(*left.pool);
    if (learners == Learners::both) joiner_.send_home(*right.pool);
  }

  Joiner& joiner_;
  const Assignment& homes_;
  const Assignment& probes_;
  Index first_query_;
  std::vector<Step> steps_;
  Range hosted_;
  Members hosts_;
};

}  // namespace

std::unique_ptr<Schedule> schedule_cells(Joiner& joiner, Index cells, const Assignment& homes, const Assignment& probes,
                                         Index first_query) {
  return std::make_unique<CellPairs>(joiner, cells, homes, probes, first_query);
}

}  // namespace quinkit::neighbors::dense
