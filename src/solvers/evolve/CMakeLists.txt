quinkit_library_part(evolve_host
  SOURCES compiler.cpp cpu/interpreter.cpp cpu/least_squares.cpp dispatcher.cpp domain.cpp linear_algebra.cpp
          pareto/domination.cpp plan.cpp search/cmaes.cpp search/coordinate_scan.cpp search/levenberg_marquardt.cpp
          search/quasi_newton.cpp search/schedule.cpp solver.cpp
  NEEDS FastFloat Eigen3::Eigen)

quinkit_library_part(evolve_solver
  SOURCES de.cpp device_interpreter.cpp evaluator.cpp evolution.cpp formulas.cpp ga.cpp island.cpp lshade.cpp
          pareto/nsga2.cpp ranking.cpp search/islands.cpp search/offspring.cpp search/search.cpp selection.cpp
  NEEDS quinkit_kokkos)
