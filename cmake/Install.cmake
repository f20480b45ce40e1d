# What `cmake --install` and CPack deliver.

set_target_properties(quinkit PROPERTIES INSTALL_RPATH $ORIGIN/../lib/quinkit INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS quinkit DESTINATION bin)
# The scripts' Arrow lies in a user's cache, so the program takes it along.
if(TARGET Arrow AND EXISTS ${Arrow_INCLUDE_DIR}/../licenses)
  get_filename_component(arrow ${Arrow_INCLUDE_DIR} DIRECTORY)
  install(DIRECTORY ${arrow}/lib/ DESTINATION lib/quinkit FILES_MATCHING PATTERN *.so.*)
  install(DIRECTORY ${arrow}/licenses/ DESTINATION share/quinkit/licenses/arrow)
endif()
install(FILES src/tasks/evolve/quinkit_objective.h DESTINATION include)
# In the checkout's layout, so that the paths and links between them hold.
install(DIRECTORY config docs inputs slurm DESTINATION share/quinkit USE_SOURCE_PERMISSIONS)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/quinkit)

# A package for the build machine's own processor would crash on others.
if(NOT QUINKIT_ARCH STREQUAL "native")
  # The target system's runtime libraries may be older than the compiler's. They are bundled instead of linked
  # statically, so that the program, Arrow and yaml-cpp share one libstdc++.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    foreach(soname libstdc++.so.6 libgcc_s.so.1 libgomp.so.1)
      execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${soname} OUTPUT_VARIABLE library
                      OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
      file(REAL_PATH ${library} library)
      install(FILES ${library} DESTINATION lib/quinkit RENAME ${soname})
    endforeach()
    install(FILES cmake/gcc-runtime-notice.txt DESTINATION share/quinkit/licenses)
    # DT_RPATH, unlike DT_RUNPATH, takes precedence over LD_LIBRARY_PATH, in which a module may name an older GCC.
    target_link_options(quinkit PRIVATE -Wl,--disable-new-dtags)
  endif()
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME quinkit)
  set(CPACK_PACKAGE_FILE_NAME quinkit-${PROJECT_VERSION}-${QUINKIT_ARCH})
  set(CPACK_PACKAGE_CONTACT "The Quinkit project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "k-means, neighbour search, bandits, determinants and evolution on MPI")
  set(CPACK_PACKAGE_DESCRIPTION "Runs the stages of a YAML config. This build needs an ${QUINKIT_ARCH} processor.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, libopenblas0-openmp")
  # The library is left out, as it needs the build machine's Kokkos.
  set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} Quinkit Unspecified /)
  include(CPack)
endif()
