#include "solvers/neighbors/dense/best_lists.hpp"

namespace quinkit::neighbors::dense {
namespace {

constexpr int no_offer = -1;
constexpr int refused = -2;

/// Chains the offers that would enter a list; then one thread for each list merges them into it.
struct Offers {
  struct Chain {};
  struct Merge {};
  static constexpr int batch_size = 16;

  const Pair* pairs;
  bool are_turned;
  const Row* numbers;
  Index first_listed;
  Index width;
  Match* lists;
  int* last_offers;
  int* earlier_offers;
  Limits to_limit;
  float* limits;

  KOKKOS_FUNCTION Index list_of(Index offer) const {
    return (are_turned ? pairs[offer].rows.second : pairs[offer].rows.first) - first_listed;
  }
  KOKKOS_FUNCTION Match match_of(Index offer) const {
    const Row row = are_turned ? pairs[offer].rows.first : pairs[offer].rows.second;
    return Match{pairs[offer].score, numbers != nullptr ? numbers[row] : row};
  }

  KOKKOS_FUNCTION void operator()(Chain /*tag*/, Index offer) const {
    const Index list = list_of(offer);
    earlier_offers[offer] =
        pairs[offer].rows.first != no_row && comes_before(match_of(offer), lists[list * width + width - 1])
            ? Kokkos::atomic_exchange(&last_offers[list], static_cast<int>(offer))
            : refused;
  }

  /// Where a match belongs among sorted ones, or -1 if it is there.
  static KOKKOS_FUNCTION Index place_among(const Match* sorted, Index count, Match match) {
    Index place = 0;
    for (Index end = count; place < end;) {
      const Index middle = (place + end) / 2;
      const bool is_later = comes_before(sorted[middle], match);
      place = is_later ? middle + 1 : place;
      end = is_later ? end : middle;
    }
    return place < count && sorted[place].row == match.row ? -1 : place;
  }

  KOKKOS_FUNCTION void merge(const Match* batch, int size, Match* list) const {
    Index kept = width - 1;
    for (Index to = width + size - 1; size > 0; --to) {
      const Match worse = kept >= 0 && comes_before(batch[size - 1], list[kept]) ? list[kept--] : batch[--size];
      if (to < width) list[to] = worse;
    }
  }

  static KOKKOS_FUNCTION void insert(Match match, Match* list, Index width) {
    Index place = width;
    while (place > 0 && comes_before(match, list[place - 1])) --place;
    if (place == width || (place > 0 && list[place - 1].row == match.row)) return;
    for (Index at = width - 1; at > place; --at) list[at] = list[at - 1];
    list[place] = match;
  }

  /// A long list is moved once for a batch.
  KOKKOS_FUNCTION void insert_in_batches(int offer, Match* list) const {
    while (offer != no_offer) {
      Match batch[batch_size];
      int size = 0;
      for (; offer != no_offer && size < batch_size; offer = earlier_offers[offer]) {
        const Match match = match_of(offer);
        if (!comes_before(match, list[width - 1]) || place_among(list, width, match) < 0) continue;
        const Index place = place_among(batch, size, match);
        if (place < 0) continue;
        for (int at = size++; at > place; --at) batch[at] = batch[at - 1];
        batch[place] = match;
      }
      merge(batch, size, list);
    }
  }

  KOKKOS_FUNCTION void operator()(Merge /*tag*/, Index first_offer) const {
    if (earlier_offers[first_offer] != no_offer) return;
    const Index number = list_of(first_offer);
    Match* const list = lists + number * width;
    if (width > 2 * Index{batch_size}) {
      insert_in_batches(last_offers[number], list);
    } else {
      for (int offer = last_offers[number]; offer != no_offer; offer = earlier_offers[offer])
        insert(match_of(offer), list, width);
    }
    last_offers[number] = no_offer;
    if (limits == nullptr) return;
    float& limit = limits[first_listed + number];
    limit = std::fmin(limit, to_limit.of(list[width - 1].score));
  }
};

}  // namespace

void BestLists::reset(Range positions, Index width, double floor, const double* floors) {
  positions_ = positions;
  width_ = width;
  matches.resize(positions.size() * width);
  last_offers_.resize(width > 0 ? positions.size() : 0);
  last_offers_.fill(no_offer);
  Match* const lists = matches.data();
  Kokkos::parallel_for(
      "quinkit::neighbors::empty_lists", Loop(0, matches.size()),
      KOKKOS_LAMBDA(Index at) { lists[at] = Match{floors != nullptr ? floors[at / width] : floor, no_row}; });
}

void BestLists::offer(std::span<const Pair> pairs, bool are_turned, const Row* numbers, float* limits,
                      Limits to_limit) {
  const Index count = std::ssize(pairs);
  earlier_offers_.resize(count);
  const Offers offers{
      pairs.data(),           are_turned, numbers, positions_.begin, width_, matches.data(), last_offers_.data(),
      earlier_offers_.data(), to_limit,   limits};
  using Index64 = Kokkos::IndexType<Index>;
  Kokkos::parallel_for("quinkit::neighbors::chain_offers",
                       Kokkos::RangePolicy<Device, Index64, Offers::Chain>(0, count), offers);
  Kokkos::parallel_for("quinkit::neighbors::merge_offers",
                       Kokkos::RangePolicy<Device, Index64, Offers::Merge>(0, count), offers);
}

void BestLists::strike_known(std::span<Pair> pairs, const Row* numbers) const {
  Pair* const all = pairs.data();
  const Match* const lists = matches.data();
  const Index first = positions_.begin;
  const Index width = width_;
  Kokkos::parallel_for(
      "quinkit::neighbors::strike_known", Loop(0, std::ssize(pairs)), KOKKOS_LAMBDA(Index at) {
        const Match* const list = lists + (all[at].rows.first - first) * width;
        const Row row = numbers[all[at].rows.second];
        int found = 0;
        for (Index place = 0; place < width; ++place) found |= list[place].row == row ? 1 : 0;
        all[at].rows.first = found != 0 ? no_row : all[at].rows.first;
      });
}

}  // namespace quinkit::neighbors::dense
