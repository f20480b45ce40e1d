#pragma once

// From what a search found to a stage's results and its summary. All that gives arrays is collective.

#include "tasks/lsh/inputs.hpp"

namespace quinkit::lsh {

Arrays answers_of(const Communicator& comm, const Inputs& inputs, const neighbors::Neighbors& found);
Arrays answers_of(const Communicator& comm, const Inputs& inputs, const neighbors::Duplicates& found);
Arrays answers_of(const Communicator& comm, const Inputs& inputs, const neighbors::Matches& found);

/// `answers` are what the above gave.
std::string summary_of(const Settings& settings, const Inputs& inputs, const neighbors::Neighbors& found,
                       const Arrays& answers);
std::string summary_of(const Settings& settings, const Inputs& inputs, const neighbors::Duplicates& found,
                       const Arrays& answers);
std::string summary_of(const Settings& settings, const Inputs& inputs, const neighbors::Matches& found,
                       const Arrays& answers);

}  // namespace quinkit::lsh
