pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)

# Each file of the status page becomes an array in assets.c.
foreach(kind html css js svg)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/status.${kind})
  file(READ page/status.${kind} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" page_${kind} "${hex}")
endforeach()
configure_file(assets.c.in assets.c @ONLY)

holdfast_layer(holdfast_http
  SOURCES checks.c history.c http.c metrics.c noticeboard.c overview.c routes.c visitors.c
          ${CMAKE_CURRENT_BINARY_DIR}/assets.c
  USES holdfast_front PkgConfig::jansson PkgConfig::microhttpd)
