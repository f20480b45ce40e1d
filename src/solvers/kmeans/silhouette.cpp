#include <utility>

#include "core/random.hpp"
#include "solvers/kmeans/cluster_statistics.hpp"
#include "solvers/kmeans/sparse/storage.hpp"

namespace quinkit::kmeans {
namespace {

/// A row of the sample. Every other row meets them by label, so that it needs one running sum.
struct Member {
  Label label = 0;
  double weight = 1;
  /// Its place in the sample, and then among the rows that are measured at once.
  Index place = 0;
  /// Set for the last of a cluster.
  double cluster_weight = 0;
};

struct MeanDistances {
  double sum = 0;
  /// Stays negative for a row that is alone in its cluster.
  double own = -1;
  double nearest = INFINITY;
};

template <class T>
struct Meet {
  Vector<Member> mine;
  Vector<Member> others;
  Vector<T> squared_distances;
  bool is_cosine;
  Vector<MeanDistances> means;

  KOKKOS_FUNCTION void operator()(Index row) const {
    MeanDistances found = means(row);
    for (Index turn = 0; turn < rows_of(others); ++turn) {
      const Member other = others(turn);
      const double squared = squared_distances(row * rows_of(others) + other.place);
      found.sum += other.weight * (is_cosine ? squared / 2 : std::sqrt(squared));
      if (other.cluster_weight == 0) continue;
      if (other.label != mine(row).label) {
        found.nearest = std::fmin(found.nearest, found.sum / other.cluster_weight);
      } else if (other.cluster_weight > mine(row).weight) {
        found.own = found.sum / (other.cluster_weight - mine(row).weight);
      }
      found.sum = 0;
    }
    means(row) = found;
  }
};

/// Also keeps in `chosen` only the rows that have weight.
template <class T>
std::vector<Member> members_of(const Points<T>& points, const Vector<Label>& labels, std::vector<Index>& chosen) {
  const std::vector<Label> all_labels = download(labels);
  const std::vector<T> weights =
      points.weighted ? download(gather_rows(points.local_weights(), chosen)) : std::vector<T>(chosen.size(), 1);
  std::vector<Member> members;
  for (std::size_t at = 0; at < chosen.size(); ++at) {
    if (weights[at] == 0) continue;
    chosen[members.size()] = chosen[at];
    members.push_back(Member{all_labels[chosen[at]], weights[at]});
  }
  chosen.resize(members.size());
  return members;
}

std::vector<Member> by_label(std::vector<Member> members) {
  for (Index at = 0; at < std::ssize(members); ++at) members[at].place = at;
  std::ranges::stable_sort(members, {}, &Member::label);
  double weight = 0;
  for (std::size_t at = 0; at < members.size(); ++at) {
    weight += members[at].weight;
    if (at + 1 == members.size() || members[at + 1].label != members[at].label)
      members[at].cluster_weight = std::exchange(weight, 0);
  }
  return members;
}

template <class T>
Rows<T> sample_of(const Rows<T>& rows, const std::vector<Index>& chosen) {
  if (!rows.points().is_sparse()) return rows.subset(chosen);
  const auto storage = std::make_shared<sparse::Storage<T>>(rows.points(), chosen);
  storage->drop_unused_features(rows.comm());
  return Rows<T>(rows.comm(), storage->points(), storage);
}

}  // namespace

template <class T>
double silhouette(const Rows<T>& rows, const Vector<Label>& labels, const Options& options) {
  const Communicator& comm = rows.comm();
  std::vector<Index> chosen = rows.held_of(
      RandomStream(options.seed, "kmeans silhouette").sample(rows.points().total_rows, options.silhouette_rows));
  const std::vector<Member> mine = members_of(rows.points(), labels, chosen);
  const std::vector<Member> all = comm.gather_all(mine);
  const std::vector<Member> sorted = by_label(all);
  if (sorted.empty() || sorted.front().label == sorted.back().label) return NAN;

  const Rows<T> sample = sample_of(rows, chosen);
  const Index columns = sample.points().columns();
  const Index at_once = std::clamp<Index>((1 << 16) / columns, 16, 128);
  Meet<T> meet{upload(mine), Vector<Member>(),
               unset<Vector<T>>("quinkit::kmeans::distances", std::ssize(mine) * at_once),
               options.metric == Metric::cosine, upload(std::vector<MeanDistances>(mine.size()))};
  for (Index first = 0; first < std::ssize(sorted); first += at_once) {
    comm.heed_stop_requests();
    std::vector<Member> others(sorted.begin() + first, sorted.begin() + std::min(first + at_once, std::ssize(sorted)));
    std::vector<Index> places(others.size());
    std::ranges::transform(others, places.begin(), &Member::place);
    std::ranges::sort(places);
    for (Member& other : others) other.place = std::ranges::lower_bound(places, other.place) - places.begin();
    const std::vector<T> values = comm.gather_all(sample.gather(sample.held_of(places)));
    sample.measure(upload(values.data(), std::ssize(others), columns), nullptr, meet.squared_distances);
    meet.others = upload(others);
    Kokkos::parallel_for("quinkit::kmeans::silhouette", Loop(0, std::ssize(mine)), meet);
  }

  const std::vector<MeanDistances> means = comm.gather_all(download(meet.means));
  double sum = 0;
  double weight = 0;
  for (std::size_t at = 0; at < all.size(); ++at) {
    const double larger = std::max(means[at].own, means[at].nearest);
    if (means[at].own >= 0 && larger > 0) sum += all[at].weight * (means[at].nearest - means[at].own) / larger;
    weight += all[at].weight;
  }
  return sum / weight;
}

template double silhouette(const Rows<float>&, const Vector<Label>&, const Options&);
template double silhouette(const Rows<double>&, const Vector<Label>&, const Options&);

}  // namespace quinkit::kmeans
