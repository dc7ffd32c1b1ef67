# gpuev::cudart on the tests' stand-in runtime: from the package, or with SUBPROJECT from the source.
cmake_minimum_required(VERSION 3.14)
project(client C)

get_filename_component(checkout ../../.. ABSOLUTE)
if(SUBPROJECT)
  add_subdirectory("${checkout}" gpuev)
else()
  find_package(gpuev REQUIRED COMPONENTS cudart)
endif()

set(tests "${checkout}/tests/cudart")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_library(runtime STATIC "${tests}/stand_in_runtime.c")
set_target_properties(runtime PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
foreach(name plain static shared)
  add_executable(${name}-user "${tests}/client/main.c")
endforeach()

# The target comes before the library that needs it.
add_library(plain STATIC "${tests}/client/library.c")
target_link_libraries(plain-user PRIVATE gpuev::cudart plain runtime)

# A static library passes the flags on, even if it links the target privately.
add_library(static STATIC "${tests}/client/library.c")
target_link_libraries(static PRIVATE gpuev::cudart runtime)
target_link_libraries(static-user PRIVATE static)

# A program that gets the target from a shared library need not link the runtime.
add_library(shared SHARED "${tests}/client/library.c")
target_link_libraries(shared PUBLIC gpuev::cudart PRIVATE runtime)
target_link_libraries(shared-user PRIVATE shared)
