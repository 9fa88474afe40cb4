# The shop builds on its own against an installed libholdfast, or with -DHOLDFAST_EXAMPLES=ON.
cmake_minimum_required(VERSION 3.18)
project(shop LANGUAGES C)

if(NOT TARGET holdfast::holdfast)
  find_package(holdfast REQUIRED)
endif()
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(shop_web REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(shop_app REQUIRED IMPORTED_TARGET jansson libcurl libsodium)

# Turns each file in assets/ into a row of assets.c: its name, and its bytes with a NUL.
file(GLOB assets CONFIGURE_DEPENDS assets/*.html assets/*.css assets/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(asset IN LISTS assets)
  get_filename_component(name "${asset}" NAME)
  file(READ "${asset}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND SHOP_ASSETS "{\"${name}\", \"${bytes}\"},\n")
endforeach()
configure_file(assets.c.in assets.c @ONLY)

add_library(shop_common STATIC catalog.c web.c)
target_include_directories(shop_common PUBLIC .)
target_link_libraries(shop_common PUBLIC PkgConfig::shop_web Threads::Threads)

add_executable(shop accounts.c best_seller.c cart.c main.c pages.c rates.c recommendations.c
               template.c visit.c ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
target_link_libraries(shop PRIVATE shop_common holdfast::holdfast PkgConfig::shop_app)

add_executable(shop-worker worker.c)
target_link_libraries(shop-worker PRIVATE shop_common holdfast::holdfast PkgConfig::shop_app)

add_executable(shop-recommender recommender.c)
target_link_libraries(shop-recommender PRIVATE shop_common)
