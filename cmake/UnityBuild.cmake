# Unity builds: the sources that a target has in one directory form one translation unit, so the headers of the standard
# library, fmt and Kokkos are parsed and instantiated once per directory. Names with internal linkage must therefore be
# unique within a directory. Sources in `cpu` and `cuda` directories are compiled separately, because GCC's inlining
# limits depend on the size of the translation unit and those kernels are tuned.

function(quinkit_set_unity_groups target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "^(cpu|cuda)/")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    string(MAKE_C_IDENTIFIER "${target}/${directory}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
