# gpuev::cudart: from the package, or with SUBPROJECT from the source.
cmake_minimum_required(VERSION 3.14)
project(client C)

get_filename_component(checkout ../../.. ABSOLUTE)
if(SUBPROJECT)
  add_subdirectory("${checkout}" gpuev)
else()
  find_package(gpuev REQUIRED COMPONENTS cudart)
endif()

set(sources "${checkout}/tests/run/client")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
link_libraries(${CMAKE_DL_LIBS})
foreach(name plain static shared)
  add_executable(${name}-user "${sources}/main.c")
endforeach()

add_library(plain STATIC "${sources}/library.c")
target_link_libraries(plain-user PRIVATE gpuev::cudart plain)

# A static library passes the flags on, even if it links the target privately.
add_library(static STATIC "${sources}/library.c")
target_link_libraries(static PRIVATE gpuev::cudart)
target_link_libraries(static-user PRIVATE static)

# The library and the program each get a copy.
add_library(shared SHARED "${sources}/library.c")
target_link_libraries(shared PUBLIC gpuev::cudart)
target_link_libraries(shared-user PRIVATE shared)
