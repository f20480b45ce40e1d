# What `find_package(Quinkit)` finds.

include(CMakePackageConfigHelpers)
set(package_folder lib/cmake/Quinkit)
configure_file(cmake/QuinkitConfig.cmake.in QuinkitConfig.cmake @ONLY)
write_basic_package_version_file(QuinkitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS quinkit_library EXPORT QuinkitTargets ARCHIVE DESTINATION lib COMPONENT library)
install(EXPORT QuinkitTargets NAMESPACE Quinkit:: DESTINATION ${package_folder} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/QuinkitConfig.cmake ${PROJECT_BINARY_DIR}/QuinkitConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT library)
install(DIRECTORY include/quinkit ${PROJECT_BINARY_DIR}/include/quinkit DESTINATION include COMPONENT library
        FILES_MATCHING PATTERN *.hpp)
