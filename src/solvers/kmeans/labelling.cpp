#include "solvers/kmeans/labelling.hpp"

namespace quinkit::kmeans {

template <class T>
Labelling<T>::Labelling(Rows<T> rows, Kernel kernel, double magnitude, const std::string& log_prefix)
    : rows_(std::move(rows)),
      assigner_(rows_.make_assigner(kernel, magnitude)),
      labels_(unset<Vector<Label>>("quinkit::kmeans::labels", points().rows())),
      distances_(unset<Vector<T>>("quinkit::kmeans::distances", points().rows())) {
  if (rows_.blocks() != nullptr && rows_.comm().any(rows_.blocks()->streams()))
    log_.emplace(log_prefix, rows_.mine(), points().total_rows, rows_.block_rows());
}

template <class T>
void Labelling<T>::assign(const Matrix<T>& centroids, Series series, bool measures,
                          const typename Rows<T>::Visit& then) {
  has_distances_ = false;
  PassLog::Pass* logged = nullptr;
  if (log_ && rows_of(centroids) > 1) {
    const std::vector<T> values = download(centroids);
    logged = &log_->open(std::as_bytes(std::span(values)));
  }
  if (series != Series::next) has_bounds_.assign(divide_up(points().rows(), rows_.block_rows()), false);
  if (assigner_) assigner_->start_pass(centroids.data(), rows_of(centroids), series);

  const auto is_logged = [&](Index number) { return logged != nullptr && logged->is_done[number]; };
  const MarkNeeded needed = [&](Range some, std::uint8_t* marks) {
    const Index number = some.begin / rows_.block_rows();
    if (measures || is_logged(number) || !has_bounds_[number]) return false;
    return assigner_->mark_open(
        LabelBlock<T>{LocalRows<T>{nullptr, some.size()}, some.begin, true, labels_.data() + some.begin}, marks);
  };
  const auto visit = [&](const Points<T>& block) {
    const Index number = block.first / rows_.block_rows();
    Label* const labels = labels_.data() + block.first;
    if (is_logged(number)) {
      copy_values<Device, Host>(labels, logged->labels.data() + block.first, block.rows());
      has_bounds_[number] = false;
    } else {
      assigner_->assign(LabelBlock<T>{block.local(), block.first, has_bounds_[number], labels});
      has_bounds_[number] = series != Series::single;
    }
    if (logged != nullptr && !is_logged(number)) {
      copy_values<Host, Device>(logged->labels.data() + block.first, labels, block.rows());
      logged->is_done[number] = true;
      ++logged_blocks_;
    }
    if (measures) pair_distances(block, centroids, labels, distances_.data() + block.first);
    if (then) then(block);
  };
  rows_.for_each_block(static_cast<double>(points().total_rows) * static_cast<double>(centroids.size()) / 16, visit,
                       needed, log_ ? pause_ : Pause());
  centroids_ = centroids;
  has_distances_ = measures;
}

template <class T>
const Vector<T>& Labelling<T>::squared_distances() {
  if (!has_distances_) rows_.measure(centroids_, labels_.data(), distances_);
  has_distances_ = true;
  return distances_;
}

template class Labelling<float>;
template class Labelling<double>;

}  // namespace quinkit::kmeans
