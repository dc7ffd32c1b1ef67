# A library that takes gpuev by FetchContent and installs itself with an export set.
cmake_minimum_required(VERSION 3.14)
project(parent C)
set(LINK PUBLIC CACHE STRING "How the library links gpuev")

get_filename_component(checkout ../../.. ABSOLUTE)
include(FetchContent)
FetchContent_Declare(gpuev SOURCE_DIR "${checkout}")
FetchContent_MakeAvailable(gpuev)

add_library(parent "${checkout}/.ci/client/plugin.c")
target_link_libraries(parent ${LINK} gpuev::gpuev)
if(GPUEV_INSTALL)
  target_link_libraries(parent PRIVATE gpuev::cudart)
  install(TARGETS parent EXPORT parent)
  install(EXPORT parent NAMESPACE parent:: DESTINATION lib/cmake/parent)
  install(FILES parent-config.cmake DESTINATION lib/cmake/parent)
endif()
