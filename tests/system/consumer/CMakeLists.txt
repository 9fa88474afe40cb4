# A project that knows holdfast only as an installed package.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES C)

find_package(holdfast 0.1 REQUIRED COMPONENTS static)

add_executable(shared visit.c)
target_link_libraries(shared PRIVATE holdfast::holdfast)

add_executable(static visit.c)
target_link_libraries(static PRIVATE holdfast::static)
