#include "solvers/neighbors/matches/match_list.hpp"

#include "core/access.hpp"

namespace quinkit::neighbors {

MatchList::MatchList(const Communicator& comm, Range rows, Range queries, const Options& options)
    : comm_(comm),
      my_queries_(queries),
      keep_(Array::in_rank_order(comm, element_of<std::int8_t>, {rows.size()})),
      is_matched_(comm.total(queries.size())),
      pairs_(comm, options.pairs, options.max_pairs, [count = std::ssize(is_matched_), ranks = comm.size()](Row query) {
        return static_cast<int>(share_of_row(count, ranks, query));
      }) {
  std::ranges::fill(keep_.values<std::int8_t>(), 1);
}

void MatchList::add(const std::vector<Pair>& pairs) {
  for (const Pair& pair : pairs) {
    is_matched_[pair.rows.first] = 1;
    keep_.data<std::int8_t>()[pair.rows.second - keep_.rows().begin] = 0;
  }
  pairs_.add(pairs);
}

Array MatchList::keep_queries() {
  std::vector<Index> matched = is_matched_;
  comm_.sum(matched);
  Array keep = Array::distributed(element_of<std::int8_t>, {std::ssize(matched)}, my_queries_);
  for (Index at = 0; at < my_queries_.size(); ++at)
    keep.data<std::int8_t>()[at] = matched[my_queries_.begin + at] == 0 ? 1 : 0;
  return keep;
}

void MatchList::save(Arrays& state) {
  pairs_.save(state);
  state["keep"] = keep_;
  state["keep_queries"] = keep_queries();
}

void MatchList::restore(const SavedState& saved) {
  pairs_.restore(saved);
  keep_ = saved.read_rows(comm_, "keep", keep_.rows());
  const Array keep = saved.read_rows(comm_, "keep_queries", my_queries_);
  for (Index at = 0; at < my_queries_.size(); ++at)
    is_matched_[my_queries_.begin + at] = 1 - keep.data<std::int8_t>()[at];
}

Matches MatchList::conclude() {
  Matches result{pairs_.conclude(), values_of<std::int8_t>(keep_), values_of<std::int8_t>(keep_queries())};
  result.kept = comm_.total(std::ranges::count(result.keep, 1));
  result.kept_queries = comm_.total(std::ranges::count(result.keep_queries, 1));
  return result;
}

}  // namespace quinkit::neighbors
