#include "solvers/kmeans/rows.hpp"

#include "core/interruption.hpp"
#include "solvers/kmeans/sparse/kernels.hpp"
#include "solvers/kmeans/sparse/storage.hpp"

namespace quinkit::kmeans {

template <class T>
Rows<T>::Rows(Communicator comm, Points<T> points, std::shared_ptr<void> owner)
    : comm_(std::move(comm)), points_(std::move(points)), owner_(std::move(owner)) {
  mine_.begin = comm_.total_before(points_.rows());
  mine_.end = mine_.begin + points_.rows();
  points_.total_rows = comm_.total(points_.rows());
}

template <class T>
Rows<T>::Rows(const Communicator& comm, std::shared_ptr<Blocks<T>> blocks)
    : Rows(comm, Points<T>{shape_only<T>(blocks->stream().rows, blocks->stream().columns)}) {
  blocks_ = std::move(blocks);
  most_blocks_ = comm.most(blocks_->count());
}

template <class T>
void Rows<T>::set_weights(const Vector<T>& weights) {
  points_.weights = weights;
  points_.weighted = true;
}

template <class T>
void Rows<T>::for_each_block(double operations, const Visit& visit, const MarkNeeded& needed,
                             const Pause& pause) const {
  if (!blocks_) {
    return comm_.interruptibly(operations, [&] {
      if (points_.rows() > 0) visit(points_);
    });
  }
  const Index between_pauses = pause ? 8 : most_blocks_;
  for (Index first = 0; first < most_blocks_; first += between_pauses) {
    if (first > 0) pause();
    comm_.interruptibly(INFINITY, [&] {
      if (first == 0) blocks_->start_pass(needed);
      for (Index number = first; number < std::min(first + between_pauses, blocks_->count()); ++number) {
        throw_if_interrupted();
        Points<T> block = points_;
        block.values = blocks_->next();
        block.first = blocks_->rows_in(number).begin;
        if (block.weighted) block.weights = block.part_of(points_.weights);
        visit(block);
      }
    });
  }
}

template <class T>
RowBlocks<T> Rows<T>::as_row_blocks() const {
  return {points_.columns(), points_.total_rows, [this](const typename RowBlocks<T>::Visit& visit) {
            for_each_block(0, [&](const Points<T>& block) { visit(block.local(), block.first); });
          }};
}

template <class T>
std::vector<Index> Rows<T>::held_of(const std::vector<Index>& rows) const {
  std::vector<Index> held;
  for (const Index row : rows) {
    if (mine_.contains(row)) held.push_back(row - mine_.begin);
  }
  return held;
}

template <class T>
Matrix<T> Rows<T>::gather_on_device(const std::vector<Index>& chosen) const {
  if (points_.is_sparse()) return sparse::gather_dense(points_, chosen);
  if (!blocks_) return gather_rows(points_.local(), chosen);
  Matrix<T> gathered;
  comm_.together([&] { gathered = blocks_->gather(chosen); });
  return gathered;
}

template <class T>
std::vector<T> Rows<T>::gather(const std::vector<Index>& chosen) const {
  return download(gather_on_device(chosen));
}

template <class T>
Rows<T> Rows<T>::subset(const std::vector<Index>& chosen, std::optional<BlockPlan> plan) const {
  const auto unweighted = [&] {
    if (plan) return Rows(comm_, blocks_->subset(chosen, *plan));
    if (!points_.is_sparse()) return Rows(comm_, Points<T>{gather_on_device(chosen)});
    const auto storage = std::make_shared<sparse::Storage<T>>(points_, chosen);
    return Rows(comm_, storage->points(), storage);
  };
  Rows some = unweighted();
  if (points_.weighted) some.set_weights(upload(download(gather_rows(points_.local_weights(), chosen))));
  return some;
}

template <class T>
void Rows<T>::measure(const Matrix<T>& centres, const Label* labels, const Vector<T>& distances) const {
  const Index per_row = labels != nullptr ? 1 : rows_of(centres);
  for_each_block(0, [&](const Points<T>& block) {
    pair_distances(block, centres, labels != nullptr ? labels + block.first : nullptr,
                   distances.data() + block.first * per_row);
  });
}

template <class T>
std::unique_ptr<Assigner<T>> Rows<T>::make_assigner(Kernel kernel, double magnitude) const {
  const Index rows = points_.rows();
  if (points_.is_sparse()) return rows > 0 ? sparse::make_assigner(kernel, points_) : nullptr;
  std::vector<Index> typical(std::min<Index>(rows, 63));
  for (Index i = 0; i < std::ssize(typical); ++i) typical[i] = share(rows, std::ssize(typical), i).begin;
  const Index bound_bytes =
      blocks_ ? blocks_->plan().bound_bytes : ample_bound_bytes(RowsSize{rows, points_.columns(), sizeof(T)});
  AssignerInput<T> input{rows, points_.columns(), block_rows(), bound_bytes, magnitude};
  input.survey(gather(typical));
  return rows > 0 ? kmeans::make_assigner(kernel, input) : nullptr;
}

template class Rows<float>;
template class Rows<double>;

}  // namespace quinkit::kmeans
