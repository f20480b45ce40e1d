/* The interface of an objective in a shared library, for `objective: {library: PATH}`. */
#ifndef QUINKIT_OBJECTIVE_H
#define QUINKIT_OBJECTIVE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets values[i] from the candidate at rows + i * dimensions, for each i below count, and returns 0. Any other status
 * ends the job, with a checkpoint. NaN is a valid value, and the worst.
 *
 * It may be called on any thread, but on several at once only if `workers` is above 1. It must not call MPI. */
int quinkit_objective_v1(const double* rows, size_t count, size_t dimensions, double* values);

#ifdef __cplusplus
}
#endif

#endif
