# What `cmake --install` installs. No installed file names the prefix, so it can be chosen then, and
# the tree can be moved afterwards.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# What a program that links libholdfast.a must link too, by pkg-config's names, besides -pthread.
set(static_modules "libuv libprotobuf-c libcrypto")
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/holdfast)

install(TARGETS holdfast-server holdfast)
install(DIRECTORY ../base/include/holdfast ../client/include/holdfast TYPE INCLUDE
        FILES_MATCHING PATTERN "*.h")

# What the target asks of its users in this tree means nothing to those outside it.
function(holdfast_replace_when_installed target property installed)
  get_property(in_tree TARGET ${target} PROPERTY ${property})
  set_property(TARGET ${target} PROPERTY ${property}
               "$<BUILD_INTERFACE:${in_tree}>" "$<INSTALL_INTERFACE:${installed}>")
endfunction()

function(holdfast_install_library target name links)
  set_property(TARGET ${target} PROPERTY EXPORT_NAME ${name})
  holdfast_replace_when_installed(${target} INTERFACE_INCLUDE_DIRECTORIES "")
  holdfast_replace_when_installed(${target} INTERFACE_LINK_LIBRARIES "${links}")
  install(TARGETS ${target} EXPORT ${target} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target} NAMESPACE holdfast:: DESTINATION ${package_dir})
endfunction()

holdfast_install_library(holdfast_shared holdfast "")
holdfast_install_library(holdfast_static static "PkgConfig::holdfast_needs;-pthread")

configure_file(holdfast-config.cmake.in holdfast-config.cmake @ONLY)
write_basic_package_version_file(holdfast-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/holdfast-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/holdfast-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(holdfast.pc.in holdfast.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/holdfast.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
