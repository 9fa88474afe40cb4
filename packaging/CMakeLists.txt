# What `cmake --install` installs. No installed file names the prefix, so it can be chosen then, and
# the tree can be moved afterwards.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# What a program that links libholdfast.a must link too, by pkg-config's names, besides -pthread.
set(static_modules "libuv libprotobuf-c libssl libcrypto")
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/holdfast)

# Each component is one Debian package.
function(holdfast_install_program program component summary)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${program}.1.gz)
  add_custom_command(OUTPUT ${page} DEPENDS ${program} manual/from-help manual/roff.awk VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual/from-help $<TARGET_FILE:${program}> ${summary} ${page})
  add_custom_target(${program}-manual ALL DEPENDS ${page})

  install(TARGETS ${program} COMPONENT ${component})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
  install(FILES completion.bash RENAME ${program} COMPONENT ${component}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endfunction()

holdfast_install_program(holdfast-server server "run one member of a holdfast group")
install(FILES systemd/holdfast.service DESTINATION lib/systemd/system COMPONENT server)
install(FILES systemd/sysusers.conf RENAME holdfast.conf DESTINATION lib/sysusers.d COMPONENT server)

holdfast_install_program(holdfast tool "read, write and administer a holdfast group")
install(DIRECTORY monitoring proxies DESTINATION ${CMAKE_INSTALL_DATADIR}/holdfast COMPONENT tool)
install(DIRECTORY ../docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/holdfast COMPONENT tool)

install(DIRECTORY ../base/include/holdfast ../client/include/holdfast TYPE INCLUDE
        COMPONENT development FILES_MATCHING PATTERN "*.h")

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
  install(TARGETS ${target} EXPORT ${target}
          LIBRARY COMPONENT library NAMELINK_COMPONENT development
          ARCHIVE COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target} NAMESPACE holdfast:: DESTINATION ${package_dir} COMPONENT development)
endfunction()

holdfast_install_library(holdfast_shared holdfast "")
holdfast_install_library(holdfast_static static "PkgConfig::holdfast_needs;-pthread")

configure_file(holdfast-config.cmake.in holdfast-config.cmake @ONLY)
write_basic_package_version_file(holdfast-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/holdfast-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/holdfast-config-version.cmake
        DESTINATION ${package_dir} COMPONENT development)

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(holdfast.pc.in holdfast.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/holdfast.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT development)

include(debian/packages.cmake)
