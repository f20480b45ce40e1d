#include <cmath>

#include "core/column_statistics.hpp"
#include "core/error.hpp"
#include "core/threads.hpp"
#include "io/source/readers.hpp"

namespace quinkit {
namespace {

template <class T>
class Preparer {
 public:
  using Visit = typename RowBlocks<T>::Visit;

  Preparer(const Communicator& comm, const DenseRequest& request, Dense& dense)
      : comm_(comm),
        request_(request),
        dense_(dense),
        columns_{dense.values.width(), dense.values.column_names},
        matrix_{columns_.count, dense.values.total_rows(), [this](const Visit& visit) { visit_blocks(visit); }} {}

  /// Returns how many values each column has that are not missing.
  std::vector<Index> check_values(bool missing_allowed) const {
    const Index width = columns_.count;
    if (dense_.is_checked) return std::vector<Index>(width, matrix_.total_rows);
    std::vector<std::vector<Index>> missing(thread_count());
    matrix_.for_each([&](LocalRows<T> rows, Index first) {
      for_each_block("quinkit::check_values", rows.rows * width, 1 << 16, [&](Range block, int thread) {
        int unfit = 0;
        for (Index at = block.begin; at < block.end; ++at) unfit += std::abs(rows.values[at]) <= largest ? 0 : 1;
        for (Index at = block.begin; unfit > 0 && at < block.end; ++at) {
          const T value = rows.values[at];
          if (std::isinf(value) || (std::isnan(value) && !missing_allowed))
            refuse_value(first + at / width, at % width, value);
          missing[thread].resize(width);
          missing[thread][at % width] += std::isnan(value) ? 1 : 0;
        }
      });
    });
    std::vector<Index> present(width, dense_.values.rows().size());
    for (const std::vector<Index>& some : missing) {
      for (std::size_t column = 0; column < some.size(); ++column) present[column] -= some[column];
    }
    comm_.sum(present);
    return present;
  }

  std::vector<double> means_of(const std::vector<Index>& present) const {
    if (const auto empty = std::find(present.begin(), present.end(), 0); empty != present.end()) {
      refuse("{}: column {} has no values to take the mean of; drop it, or set 'missing' to a number",
             dense_.files.front(), columns_.describe(empty - present.begin()));
    }
    return column_means(comm_, matrix_, column_ranges(comm_, matrix_), present);
  }

  void fill(const std::vector<double>& replacements) const {
    change_rows([replacements](T* row) {
      for (std::size_t column = 0; column < replacements.size(); ++column) {
        if (std::isnan(row[column])) row[column] = static_cast<T>(replacements[column]);
      }
    });
  }

  void measure(Encoding& encoding) const {
    const std::vector<ColumnRange> ranges = squarable_ranges();
    encoding.mean = column_means(comm_, matrix_, ranges);
    encoding.deviation = column_deviations(comm_, matrix_, ranges, encoding.mean);
    // Rounding alone, as in 0.1 + 0.2 beside 0.3, must not be blown up to a variance of 1.
    constexpr double rounding = (std::is_same_v<T, float> ? 4 : 64) * double{std::numeric_limits<T>::epsilon()};
    for (Index column = 0; column < columns_.count; ++column) {
      const ColumnRange range = ranges[column];
      if (range.high - range.low <= rounding * range.magnitude()) encoding.deviation[column] = 0;
    }
  }

  void standardize(const Encoding& encoding) const {
    change_rows([means = encoding.mean, deviations = encoding.deviation](T* row) {
      for (std::size_t column = 0; column < means.size(); ++column) {
        const double deviation = deviations[column];
        row[column] = static_cast<T>(deviation > 0 ? (row[column] - means[column]) / deviation : 0.0);
      }
    });
  }

  void make_rows_unit() const {
    squarable_ranges();
    change_rows([columns = columns_.count](T* row) {
      const auto squares_times = [&](double scale) {
        double squares = 0;
        for (Index column = 0; column < columns; ++column) squares += (row[column] * scale) * (row[column] * scale);
        return squares;
      };
      constexpr double enlarged = 0x1p600;  // for a row whose squares underflow
      double length = std::sqrt(squares_times(1));
      if (length < 1e-140) length = std::sqrt(squares_times(enlarged)) / enlarged;
      if (length == 0) return;
      for (Index column = 0; column < columns; ++column) row[column] = static_cast<T>(row[column] / length);
    });
  }

 private:
  static constexpr T largest = std::numeric_limits<T>::max();

  [[noreturn]] void refuse_value(Index row, Index column, T value) const {
    const std::string place = fmt::format("{}, column {}", dense_.place_of(dense_.values.rows().begin + row),
                                          columns_.describe(dense_.is_complex ? column / 2 : column));
    if (std::isnan(value)) refuse("{}: is NaN; {}", place, get_missing_value_advice(request_));
    refuse("{}: is infinite, or too large for {}; mend it, or drop the column", place, element_of<T>.name());
  }

  std::vector<ColumnRange> squarable_ranges() const {
    std::vector<ColumnRange> ranges = column_ranges(comm_, matrix_);
    for (Index column = 0; column < columns_.count; ++column) {
      if (ranges[column].magnitude() < 1e140) continue;
      refuse("{}: column {} reaches {:g}, which is too large to scale; mend it, or drop it", dense_.files.front(),
             columns_.describe(column), ranges[column].magnitude());
    }
    return ranges;
  }

  void visit_blocks(const Visit& visit) const {
    const Index width = columns_.count;
    const Index count = dense_.values.rows().size();
    comm_.together([&] {
      if (!dense_.stream) return visit({dense_.values.data<T>(), count, width, matrix_.total_rows}, 0);
      const Index piece = divide_up(1 << 16, width);
      const Index block = std::min(count, 8 * piece * thread_count());
      const Values<T> values(block * width);
      for (Index first = 0; first < count; first += block) {
        const Index rows = std::min(block, count - first);
        for_each_block("quinkit::read_rows", rows, piece, [&](Range some, int) {
          dense_.stream->read_wide({first + some.begin, first + some.end}, &values[some.begin * width]);
        });
        visit({values.data(), rows, width, matrix_.total_rows}, first);
      }
    });
  }

  /// A stream keeps `change`, and applies it whenever it reads.
  template <class Change>
  void change_rows(const Change& change) const {
    const Index width = columns_.count;
    if (std::optional<RowStream>& stream = dense_.stream) {
      stream->read = [read = stream->read, change, width](Range rows, std::byte* into) {
        read(rows, into);
        for (Index row = 0; row < rows.size(); ++row) change(reinterpret_cast<T*>(into) + row * width);
      };
      return;
    }
    for_each_block("quinkit::prepare_rows", dense_.values.rows().size(), divide_up(1 << 16, width),
                   [&](Range rows, int) {
                     for (Index row = rows.begin; row < rows.end; ++row) change(dense_.values.data<T>() + row * width);
                   });
  }

  const Communicator& comm_;
  const DenseRequest& request_;
  Dense& dense_;
  Columns columns_;
  RowBlocks<T> matrix_;
};

template <class T>
void prepare(const Communicator& comm, const Source& source, const DenseRequest& request, Dense& dense) {
  const Settings& settings = source.settings;
  const Encoding* trained = request.trained;
  const Preparer<T> preparer(comm, request, dense);
  Encoding& encoding = dense.encoding;

  const bool fills = fills_missing(source, request);
  const std::vector<Index> present = preparer.check_values(fills);
  if (keeps_missing(source, request)) return;
  if (fills) {
    if (!settings.is("missing", "error") && !settings.is("missing", "mean")) {
      if (std::isinf(static_cast<T>(settings.real("missing"))))
        settings.refuse_key("missing", "is too large for float32");
      encoding.fill.assign(present.size(), settings.real("missing"));
    } else {
      encoding.fill = trained != nullptr && !trained->fill.empty() ? trained->fill : preparer.means_of(present);
    }
    preparer.fill(encoding.fill);
  }

  if (trained != nullptr) {
    const bool is_alike = settings.is("scale", "numbers") && trained->categories.empty();
    if (settings.given("scale") && (is_alike ? "standard" : settings.text("scale")) != trained->scale_name()) {
      settings.refuse_key("scale",
                          fmt::format("the model was trained with scale: {}; remove this key", trained->scale_name()));
    }
    encoding.mean = trained->mean;
    encoding.deviation = trained->deviation;
  } else if (settings.is("scale", "standard") || settings.is("scale", "numbers")) {
    preparer.measure(encoding);
    for (const Index column : settings.is("scale", "numbers") ? encoding.one_hot_columns() : std::vector<Index>()) {
      encoding.mean[column] = 0;
      encoding.deviation[column] = 1;
    }
  }
  encoding.unit_rows = trained != nullptr ? trained->unit_rows : settings.is("scale", "unit");
  if (!encoding.mean.empty()) preparer.standardize(encoding);
  if (encoding.unit_rows) preparer.make_rows_unit();
}

}  // namespace

bool changes_values(const Source& source, const DenseRequest& request) {
  return fills_missing(source, request) || !source.settings.is("scale", "none") ||
         (request.trained != nullptr && request.trained->scale_name() != "none");
}

void prepare_values(const Communicator& comm, const Source& source, const DenseRequest& request, Dense& dense) {
  with_real(dense.values.element(), [&](auto zero) { prepare<decltype(zero)>(comm, source, request, dense); });
}

}  // namespace quinkit
