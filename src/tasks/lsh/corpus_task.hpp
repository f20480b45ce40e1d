#pragma once

// Documents with a threshold, which need not fit in memory.

#include "tasks/lsh/inputs.hpp"
#include "tasks/task.hpp"

namespace quinkit::lsh {

// All of these are collective.

/// Whether the stage's rows can be kept as a Corpus.
bool is_corpus(const SourceContext& context, const Settings& settings, const Inputs& inputs);

/// `inputs` has no rows yet.
std::unique_ptr<Task> load_corpus(const SourceContext& context, const Settings& settings, Inputs inputs);

/// `inputs` has them all.
std::unique_ptr<Task> make_search(const Communicator& comm, const Settings& settings, Inputs inputs);

}  // namespace quinkit::lsh
