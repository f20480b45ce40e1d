#pragma once

// A packed file can be read by only one thread at a time, but the pieces that it gives can be worked on by all.

#include <functional>

#include "core/partition.hpp"

namespace quinkit {

/// The work on a piece that has been read.
using PieceWork = std::function<void(int thread)>;
/// Reads the next piece of one input; nothing at its end.
using NextPiece = std::function<PieceWork()>;

/// Each of the host's threads reads a piece of the first input that is free, and then works on it. So no more inputs
/// are open than there are threads. If several pieces throw, it rethrows the error of the first in the inputs' order,
/// and all pieces before that one have been worked on.
void take_turns(const char* label, Index inputs, const std::function<NextPiece(Index input)>& open);

}  // namespace quinkit
