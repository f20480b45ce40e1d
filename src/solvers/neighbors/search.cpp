#include "solvers/neighbors/search.hpp"
#include "core/device_input.hpp"

namespace quinkit::neighbors {

Search::Search(const SharedRows& data, const SharedRows& queries, const SearchSpec& spec,
               std::shared_ptr<KeptTables> kept)
    : data_(data), queries_(queries), spec_(spec), kept_(std::move(kept)) {
  if (!spec.scheme || spec.tunes_rerank) {
    tuner_.emplace(data, queries, spec);
  } else {
    take_up(*spec.scheme);
  }
}

Index Search::steps_left() const {
  if (phase_ == Phase::answering) return answers_->steps() - done_;
  const Index to_hash = phase_ == Phase::trial ? 0 : hashing_steps() - done_;
  return to_hash + (tuner_ ? 1 : 0) +
         (spec_.threshold ? 3 * scheme_.tables : steps_for(queries_.total(), rows_per_step));
}

Progress Search::progress() const {
  constexpr std::array phases{"choosing settings", "hashing", "trying the tables on a sample", "searching"};
  std::string detail = phases.at(static_cast<std::size_t>(phase_));
  if (phase_ != Phase::planning) detail += ", " + describe(scheme_, spec_.recall, spec_.threshold.has_value());
  return Progress{taken_, taken_ + steps_left(), detail};
}

Hashing Search::hashing() const {
  Hashing hashing =
      kept_ ? kept_->hashing : Hashing{scheme_, spec_.seed, !spec_.threshold, spec_.recall.has_value(), data_.total()};
  hashing.scheme = scheme_;
  return hashing;
}

void Search::take_up(const Scheme& scheme) {
  done_ = 0;
  searcher_.reset();
  row_keys_.reset();
  scheme_ = scheme;
  if (scheme.is_exact()) return start_answers();
  phase_ = Phase::hashing;
  if (spec_.threshold) {
    row_keys_ = std::make_unique<RowKeys>(data_, hashing(), spec_.kernel);
  } else if (kept_ && kept_->searcher && kept_->searcher->serves(scheme, spec_.kernel)) {
    searcher_ = kept_->searcher;
    return after_hashing();
  } else {
    searcher_ = std::make_shared<Searcher>(data_, hashing(), spec_);
  }
  if (kept_) set_keys(kept_->keys);
  if (hashing_steps() > 0) return;
  kept_->searcher = searcher_;
  after_hashing();
}

void Search::set_keys(const Array& keys) {
  if (row_keys_) return row_keys_->fill(keys);
  const TransferClock clock(data_.comm().counters().seconds_uploading);
  data_.comm().together([&] {
    keys.for_each_piece([&](const Array& piece) {
      searcher_->keys().copy_in((piece.rows().begin - data_.first()) * scheme_.tables, piece.data<BucketKey>(),
                                piece.rows().size() * scheme_.tables);
    });
  });
}

void Search::hash_some() {
  const std::vector<Row> rows = rows_in_step(data_.mine(), done_, hashing_steps(), first_to_hash());
  row_keys_ ? row_keys_->hash(rows) : searcher_->hash(rows);
  if (++done_ == hashing_steps()) after_hashing();
}

void Search::after_hashing() {
  done_ = 0;
  phase_ = Phase::trial;
  if (!tuner_ || spec_.threshold) start_answers();
}

void Search::start_answers() {
  phase_ = Phase::answering;
  answers_ = spec_.threshold ? find_duplicates(data_, row_keys_.get(), hashing(), spec_)
                             : find_neighbors(data_, queries_, searcher_.get(), scheme_, spec_);
}

void Search::step(const Pause& pause) {
  constexpr std::array names{"planning", "hashing", "trial", "answering"};
  const Region region(data_.comm(), std::string("quinkit::neighbors::") + names.at(static_cast<std::size_t>(phase_)));
  advance(pause);
  ++taken_;
}

void Search::advance(const Pause& pause) {
  if (phase_ == Phase::planning) {
    try {
      take_up(tuner_.value().propose(pause));
    } catch (...) {
      phase_ = Phase::planning;
      scheme_ = Scheme();
      throw;
    }
  } else if (phase_ == Phase::hashing) {
    hash_some();
  } else if (phase_ == Phase::trial) {
    searcher_->build_tables(pause);
    const Tuner::Verdict verdict = tuner_.value().try_out(*searcher_, scheme_, pause);
    if (verdict.needs_trial || verdict.scheme.is_exact()) return take_up(verdict.scheme);
    scheme_ = verdict.scheme;
    start_answers();
  } else {
    done_ += answers_->step(done_, pause);
  }
}

std::shared_ptr<KeptTables> Search::tables() const {
  if (scheme_.is_exact()) return nullptr;
  Hashing used = hashing();
  used.rows = data_.total();
  used.centres = (row_keys_ ? row_keys_->hasher() : searcher_->hasher()).centres();
  return std::make_shared<KeptTables>(KeptTables{used, keys(), searcher_});
}

Array Search::keys() const {
  if (row_keys_) return row_keys_->to_array();
  return searcher_->keys().to_array(element_of<std::int32_t>, Shape{data_.total(), scheme_.tables}, data_.mine());
}

Arrays Search::state() {
  Arrays state;
  state["position"] = Array::of(std::vector<Index>{static_cast<Index>(phase_), done_, taken_});
  state["scheme"] =
      Array::of(std::vector<Index>{scheme_.tables, scheme_.hashes, scheme_.reservoir, scheme_.probes, scheme_.rerank});
  if (has_own_keys() && phase_ != Phase::answering) state["bucket_keys"] = keys();
  if (phase_ == Phase::answering) {
    answers_->save(state);
  } else if (phase_ != Phase::planning && tuner_ && !spec_.threshold) {
    tuner_->save(state);
  }
  return state;
}

Arrays Search::settled_state() const {
  Arrays state;
  if (has_own_keys() && phase_ == Phase::answering) state["bucket_keys"] = keys();
  return state;
}

void Search::restore(const SavedState& saved) {
  const std::vector<Index> position = saved.read_all<Index>(data_.comm(), "position");
  const auto phase = static_cast<Phase>(position.at(0));
  if (phase == Phase::planning) return;
  const std::vector<Index> scheme = saved.read_all<Index>(data_.comm(), "scheme");
  answers_.reset();
  take_up(Scheme{scheme.at(0), scheme.at(1), scheme.at(2), scheme.at(3), scheme.at(4)});
  if (has_own_keys()) {
    set_keys(Array::in_parts(element_of<std::int32_t>, Shape{data_.total(), scheme_.tables}, data_.mine(),
                             [&](Range rows) { return saved.read_part("bucket_keys", rows); }));
  }
  if (phase == Phase::answering) {
    if (!answers_) start_answers();
    answers_->restore(saved);
  } else if (tuner_ && !spec_.threshold) {
    tuner_->restore(saved);
  }
  phase_ = phase;
  done_ = position.at(1);
  taken_ = position.at(2);
}

}  // namespace quinkit::neighbors
