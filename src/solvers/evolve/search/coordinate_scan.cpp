// Tries each gene over its whole range while the others stay, and narrows in on the lowest few dips. That finds what
// a descent cannot for a parameter that acts by itself, such as a frequency.

#include "solvers/evolve/search/method.hpp"

namespace quinkit::evolve {
namespace {

constexpr Index narrowings = 4;
constexpr Index followed_dips = 4;
constexpr Index grid = scan_cost - 2 * narrowings * followed_dips;

struct Point {
  double x = 0;
  Fitness fitness{};

  void archive(Archive& archive) { archive(x, fitness); }
};

class CoordinateScan final : public HostMethod {
 public:
  CoordinateScan(const Domain& domain, Candidate origin, const RandomStream& random)
      : HostMethod(domain), random_(random), at_(std::move(origin)) {
    start_gene();
  }

  void archive(Archive& archive) override { archive(rows_, at_, done_, round_, line_); }

 private:
  int gene() const { return domain_.free[done_]; }

  void start_gene() {
    const int j = gene();
    round_ = 0;
    line_ = {{at_.genes[j], at_.fitness}};
    rows_.clear();
    const double offset = random_.uniforms(done_)[0];
    for (Index at = 0; at < grid; ++at)
      try_at(domain_.low[j] + domain_.width(j) * (static_cast<double>(at) + offset) / grid);
  }

  /// An integer has the same value at many points.
  void try_at(double x) {
    const int j = gene();
    const auto is_same = [&](double other) { return decoded(domain_.genes[j], other) == decoded(domain_.genes[j], x); };
    if (size() > 0 && (is_same(gene_of(size() - 1, j)) || std::ranges::any_of(line_, is_same, &Point::x))) return;
    add_row(at_.genes)[j] = domain_.clamped(j, x);
  }

  void learn(const std::vector<Fitness>& fitness, const Outlook& /*outlook*/) override {
    for (Index row = 0; row < size(); ++row) line_.push_back({gene_of(row, gene()), fitness[row]});
    if (const Index best = best_of(fitness); fitness[best].beats(at_.fitness)) at_ = candidate(best, fitness);
    if (round_++ < narrowings) return narrow();
    if (++done_ < std::ssize(domain_.free)) return start_gene();
    status_ = Status::given_up;
  }

  void narrow() {
    std::ranges::stable_sort(line_, {}, &Point::x);
    const Index last = std::ssize(line_) - 1;
    std::vector<Index> dips;
    for (Index at = 0; at <= last; ++at) {
      const Fitness own = line_[at].fitness;
      if ((at == 0 || own.beats(line_[at - 1].fitness)) && (at == last || !line_[at + 1].fitness.beats(own)))
        dips.push_back(at);
    }
    std::ranges::stable_sort(dips, [&](Index a, Index b) { return line_[a].fitness.beats(line_[b].fitness); });
    dips.resize(std::min(followed_dips, std::ssize(dips)));
    rows_.clear();
    for (const Index at : dips) {
      try_at(line_[at].x / 2 + (at == 0 ? domain_.low[gene()] : line_[at - 1].x) / 2);
      try_at(line_[at].x / 2 + (at == last ? domain_.high[gene()] : line_[at + 1].x) / 2);
    }
  }

  RandomStream random_;
  Candidate at_;
  Index done_ = 0;
  Index round_ = 0;
  std::vector<Point> line_;
};

}  // namespace

std::unique_ptr<Method> make_coordinate_scan(const Domain& domain, const Candidate& origin,
                                             const RandomStream& random) {
  return std::make_unique<CoordinateScan>(domain, origin, random);
}

}  // namespace quinkit::evolve
