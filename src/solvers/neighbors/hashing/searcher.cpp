#include "solvers/neighbors/hashing/searcher.hpp"

#include <fmt/format.h>

#include "core/exchange.hpp"
#include "core/memory.hpp"

namespace quinkit::neighbors {

Searcher::Searcher(const SharedRows& data, const Hashing& hashing, const SearchSpec& spec)
    : data_(data), scheme_(hashing.scheme), spec_(spec), shortlister_(spec.kernel) {
  const Index keys = data.mine().size() * scheme_.tables;
  require_device_memory(data.comm(), 14 * static_cast<double>(keys),
                        fmt::format("an index of {} rows in {} tables", data.total(), scheme_.tables));
  keys_.resize(keys);
  keys_.fill(no_key);
  hasher_ = make_hasher(data, hashing, spec.kernel);
}

void Searcher::hash(const std::vector<Row>& rows) {
  block_rows_.assign(rows);
  hasher_->hash(data_.local(),
                KeyBlock{block_rows_.data(), block_rows_.size(), keys_.data(), static_cast<int>(scheme_.tables), true});
}

void Searcher::build_tables(const Pause& pause) {
  if (!tables_) tables_.emplace(data_, keys_, scheme_, spec_, pause);
}

Index Searcher::most_members() const {
  return scheme_.tables * std::min(scheme_.probes * tables_.value().largest_bucket(), data_.total());
}

Index Searcher::rounds_for(Index count, Index keep) const {
  const bool is_alone = data_.comm().size() == 1;
  const Index per_key = is_alone ? 28 : 100;
  const Index bytes = per_key * scheme_.tables * scheme_.probes + 16 * keep + (is_alone ? 0 : 4 * most_members());
  const Index block =
      divide_up(Index{is_host<Device> ? (is_alone ? 4 : 16 * round_factor(data_.comm())) : 256} << 20, bytes);
  return data_.comm().most(divide_up(count, block));
}

const Lists& Searcher::shortlist(const QueryBlock& queries, Index keep) {
  block_rows_.assign(queries.which);
  const Index count = block_rows_.size();
  KeyBlock block{block_rows_.data(), count, keys_.data(), static_cast<int>(scheme_.tables * scheme_.probes), true};
  if (queries.first_self == no_row || scheme_.probes > 1) {
    block_keys_.resize(count * block.width);
    block.keys = block_keys_.data();
    block.by_row = false;
    hasher_->hash(queries.rows, block);
  }
  keep = std::min(keep, data_.total());
  lists_.lists.resize(count);
  lists_.matches.resize(count * keep);
  shortlister_.count(Collisions{tables_.value().look_up(block).data(), block, queries.first_self, data_.total(),
                                most_members(), static_cast<int>(keep), lists_.lists.data(), lists_.matches.data()});
  return lists_;
}

}  // namespace quinkit::neighbors
