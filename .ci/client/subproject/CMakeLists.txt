cmake_minimum_required(VERSION 3.14)
project(client C)
enable_testing()

get_filename_component(checkout ../../.. ABSOLUTE)
include(FetchContent)
FetchContent_Declare(gpuev SOURCE_DIR "${checkout}")
FetchContent_MakeAvailable(gpuev)

add_executable(overlap "${checkout}/examples/overlap.c")
add_library(plugin MODULE "${checkout}/.ci/client/plugin.c")
target_link_libraries(overlap PRIVATE gpuev::gpuev)
target_link_libraries(plugin PRIVATE gpuev::gpuev)
