# Quinkit's dependencies, for CPUs. docs/building.md says how to use it, and what to change for GPUs.
spack:
  specs:
    - "cmake@4.4:"
    - "kokkos@5: +openmp +pic cxxstd=20"
    - "kokkos-kernels@5: +openmp +blas"
    - openblas threads=openmp
    - mpi
    - "hdf5@1.10.7: +mpi"
    - yaml-cpp
    - cli11
    - "fmt@9:"
    - fast-float
    - "highway@1.0.3:"
    - random123
    - eigen
    - expat
    - simdjson
    - utf8proc
    - xxhash
    - zlib-api
    - zstd
    - libzip
    - iconv
    - "mumps@5.3: +mpi +double +complex +shared"
    - "arrow@25: +ipc +parquet +json +lz4 +snappy +zlib +zstd"
  packages:
    cxx:
      require: "gcc@16:"
  concretizer:
    unify: true
  view: true
