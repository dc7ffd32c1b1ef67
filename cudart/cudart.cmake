# SPDX-License-Identifier: MIT
# The target gpuev::cudart, where the linker can serve it.
include(CheckCSourceCompiles)

function(_gpuev_check_wrap)
  set(CMAKE_REQUIRED_LINK_OPTIONS "LINKER:--wrap=absent")
  check_c_source_compiles("int absent(void), __wrap_absent(void);
    int __wrap_absent(void) { return 0; }
    int main(void) { return absent(); }" GPUEV_LINKER_HAS_WRAP)
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  _gpuev_check_wrap()
endif()
if(NOT GPUEV_LINKER_HAS_WRAP)
  message(STATUS "gpuev-cudart is left out: it needs Linux, and a linker that has --wrap")
  return()
endif()

add_library(gpuev-cudart-archive STATIC cudart/syncs.c cudart/copies.c)
set_target_properties(gpuev-cudart-archive PROPERTIES OUTPUT_NAME gpuev-cudart
  EXPORT_NAME cudart-archive C_STANDARD 11 POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
target_link_libraries(gpuev-cudart-archive PRIVATE gpuev)
if(NOT gpuev_top_level AND NOT GPUEV_INSTALL)
  set_target_properties(gpuev-cudart-archive PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# CMake links what a target depends on after all that was named, so with the archive behind an
# interface, gpuev::cudart may come before the libraries that it serves. The flag is no link option,
# since under old policies those do not pass through a static library.
file(STRINGS cudart/wrapped.txt gpuev_wrapped)
string(REPLACE ";" ",--wrap=" gpuev_wrap_flag "-Wl;${gpuev_wrapped}")
add_library(gpuev-cudart INTERFACE)
set_target_properties(gpuev-cudart PROPERTIES EXPORT_NAME cudart)
target_link_libraries(gpuev-cudart INTERFACE gpuev-cudart-archive ${gpuev_wrap_flag})
add_library(gpuev::cudart ALIAS gpuev-cudart)
