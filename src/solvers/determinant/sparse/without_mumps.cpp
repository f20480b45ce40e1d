#include "solvers/determinant/sparse/mumps.hpp"

namespace quinkit::determinant {

bool takes_sparse() { return false; }

template <class T>
sparse::ScaledDeterminant sparse::factor(const Communicator& /*comm*/, Triplets<T>& /*matrix*/,
                                         const Request& request) {
  throw InputError(request.label + ": a sparse determinant needs a Quinkit that is built with MUMPS");
}

template sparse::ScaledDeterminant sparse::factor(const Communicator&, Triplets<double>&, const Request&);
template sparse::ScaledDeterminant sparse::factor(const Communicator&, Triplets<std::complex<double>>&, const Request&);

}  // namespace quinkit::determinant
