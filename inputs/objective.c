/* An example of `objective: {library: ...}`: the Styblinski-Tang function, which is least where all genes are -2.9035.
 *
 *   cc -O2 -shared -fPIC -I src/tasks/evolve inputs/objective.c -o objective.so
 */
#include <quinkit_objective.h>

int quinkit_objective_v1(const double* rows, size_t count, size_t dimensions, double* values) {
  for (size_t row = 0; row < count; ++row) {
    values[row] = 0;
    for (size_t gene = 0; gene < dimensions; ++gene) {
      const double x = rows[row * dimensions + gene];
      values[row] += (x * x * x * x - 16 * x * x + 5 * x) / 2;
    }
  }
  return 0;
}
