#include "solvers/neighbors/dense/refiner.hpp"

#include "core/mix.hpp"
#include "solvers/neighbors/blocks.hpp"

namespace quinkit::neighbors::dense {
namespace {

struct Circles {
  struct Turn {};
  struct Draw {};

  const Match* lists;
  Index width;
  Row first_row;
  std::uint64_t salt;
  Row* listed;
  /// Each list's entries turned round, with a random score that is at least 1 for a new one.
  Pair* turned;
  const Match* admirers;
  Row* circles;
  Row* sizes;

  KOKKOS_FUNCTION void operator()(Turn /*tag*/, Index position) const {
    const Row self = first_row + static_cast<Row>(position);
    Row* const before = listed + position * width;
    for (Index at = position * width; at < (position + 1) * width; ++at) {
      const Row row = lists[at].row;
      int was_there = 0;
      for (Index place = 0; place < width; ++place) was_there |= before[place] == row ? 1 : 0;
      const std::uint64_t bits =
          mix_wide(salt + (static_cast<std::uint64_t>(self) << 32) + static_cast<std::uint32_t>(row));
      turned[at] = Pair{Edge{row, self}, 1 - was_there + static_cast<double>(bits >> 32) * 0x1p-32};
    }
    for (Index place = 0; place < width; ++place) before[place] = lists[position * width + place].row;
  }

  KOKKOS_FUNCTION void operator()(Draw /*tag*/, Index position) const {
    const Row* const own = listed + position * width;
    Row* const circle = circles + position * 2 * width;
    Row size = 0;
    for (int is_new = 1; is_new >= 0; --is_new) {
      for (Index at = position * width; at < (position + 1) * width; ++at) {
        if (listed[at] != no_row && static_cast<int>(turned[at].score) == is_new) circle[size++] = listed[at];
        const Match admirer = admirers[at];
        if (admirer.row == no_row || static_cast<int>(admirer.score) != is_new) continue;
        int is_listed = 0;
        for (Index place = 0; place < width; ++place) is_listed |= own[place] == admirer.row ? 1 : 0;
        if (is_listed == 0) circle[size++] = admirer.row;
      }
      sizes[2 * position + 1 - is_new] = size;
    }
    for (Index place = size; place < 2 * width; ++place) circle[place] = first_row + static_cast<Row>(position);
  }

  template <class Tag>
  void run(Index rows) const {
    Kokkos::parallel_for("quinkit::neighbors::draw_circles",
                         Kokkos::RangePolicy<Device, Kokkos::IndexType<Index>, Tag>(0, rows), *this);
  }
};

}  // namespace

Refiner::Refiner(Joiner& joiner, std::uint64_t seed)
    : joiner_(joiner),
      data_(joiner.data()),
      seed_(seed),
      width_(joiner.data_pool()->width()),
      listed_(data_.mine().size() * width_),
      circles_(2 * listed_.size()),
      sizes_(2 * data_.mine().size()) {
  listed_.fill(no_row);
}

void Refiner::begin_round(Index number) {
  constexpr Index at_once = 1 << 22;
  const Index rows = data_.mine().size();
  const DeviceArray<Pair> turned(listed_.size());
  BestLists admirers;
  admirers.reset(data_.mine(), width_, -1);
  const Circles kernel{joiner_.data_pool()->lists().data(),
                       width_,
                       data_.first(),
                       RandomStream(seed_, "circles").bits(number)[0],
                       listed_.data(),
                       turned.data(),
                       admirers.matches.data(),
                       circles_.data(),
                       sizes_.data()};
  kernel.run<Circles::Turn>(rows);
  for (Index first = 0; data_.comm().any(first < turned.size()); first += at_once) {
    const Range some = overlap(Range{0, turned.size()}, Range{first, first + at_once});
    if (data_.comm().size() == 1) {
      admirers.offer(std::span<const Pair>(turned.data() + some.begin, some.size()));
      continue;
    }
    std::vector<Pair> pairs = turned.to_vector(some);
    std::erase_if(pairs, [](const Pair& pair) { return pair.rows.first == no_row; });
    const DeviceArray<Pair> received(data_.send_to_owners(pairs, [](const Pair& pair) { return pair.rows.first; }));
    admirers.offer(std::span<const Pair>(received.data(), received.size()));
  }
  kernel.run<Circles::Draw>(rows);
}

Index Refiner::steps() const { return steps_for(data_.total(), 1 << 20); }

void Refiner::step(Index number, const Pause& pause) {
  const Communicator& comm = data_.comm();
  const std::vector<Row> sizes = sizes_.to_vector();
  const std::vector<Row> circles = comm.size() > 1 ? circles_.to_vector() : std::vector<Row>();
  std::vector<Row> which = rows_in_step(data_.mine(), number, steps());
  std::erase_if(which, [&](Row at) { return sizes[2 * Index{at}] == 0; });
  // A rank invites about half as many rows as it holds.
  const Index at_once =
      comm.size() == 1 ? 1 << 17 : std::max<Index>(1 << 10, data_.total() / comm.size() / (3 * width_));
  const auto rounds = comm.most(divide_up(std::ssize(which), at_once));
  for_each_round(which, rounds, [&](const std::vector<Row>& some) { join(some, sizes, circles, pause); });
}

void Refiner::join(const std::vector<Row>& which, const std::vector<Row>& sizes, const std::vector<Row>& circles,
                   const Pause& pause) {
  const bool is_alone = data_.comm().size() == 1;
  std::vector<Job> jobs;
  jobs.reserve(which.size());
  std::vector<Row> members;
  for (const Index at : which) {
    const Index first = is_alone ? at * 2 * width_ : std::ssize(members);
    jobs.push_back(Job{Range{first, first + sizes[2 * at]}, Range{first, first + sizes[2 * at + 1]}, 0});
    if (!is_alone) std::copy_n(&circles[at * 2 * width_], sizes[2 * at + 1], std::back_inserter(members));
  }
  const Party party = joiner_.invite(data_, is_alone ? circles_ : DeviceArray<Row>(members));
  joiner_.meet(party, party, jobs, Learners::both, Errand{pause});
  joiner_.send_home(*party.pool);
}

void Refiner::save(Arrays& state) const {
  state["cells/listed"] = listed_.to_array(element_of<Row>, Shape{data_.total(), width_}, data_.mine());
  state["cells/circles"] = circles_.to_array(element_of<Row>, Shape{data_.total(), 2 * width_}, data_.mine());
  state["cells/circle_sizes"] = sizes_.to_array(element_of<Row>, Shape{data_.total(), 2}, data_.mine());
}

void Refiner::restore(const SavedState& saved) {
  listed_ = DeviceArray<Row>(saved.read_rows(data_.comm(), "cells/listed", data_.mine()));
  circles_ = DeviceArray<Row>(saved.read_rows(data_.comm(), "cells/circles", data_.mine()));
  sizes_ = DeviceArray<Row>(saved.read_rows(data_.comm(), "cells/circle_sizes", data_.mine()));
}

}  // namespace quinkit::neighbors::dense
