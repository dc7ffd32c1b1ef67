# SPDX-License-Identifier: MIT
# Builds gpuev::gpuev and gpuev::cudart, alone or as a subproject. Autotools tests and releases them.
cmake_minimum_required(VERSION 3.14...3.31)
file(STRINGS include/gpuev.h gpuev_version REGEX "^#define GPUEV_VERSION ")
string(REGEX MATCH "[0-9.]+" gpuev_version "${gpuev_version}")
# Before project(), which would choose Debug for Microsoft's C library.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE
    AND NOT DEFINED ENV{CMAKE_BUILD_TYPE})
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()
project(gpuev VERSION ${gpuev_version} LANGUAGES C)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/gpuev.h)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" gpuev_top_level)
option(GPUEV_SHARED "Build gpuev as a shared library" OFF)
option(GPUEV_INSTALL "Install gpuev, with an export set" ${gpuev_top_level})

# MSVC is false for a clang that has Microsoft's C library and gcc's options.
if(MSVC OR CMAKE_C_SIMULATE_ID STREQUAL "MSVC")
  set(gpuev_microsoft TRUE)
else()
  set(gpuev_microsoft FALSE)
endif()

# A parent's BUILD_SHARED_LIBS is about its own libraries, which keep their private copy.
if(GPUEV_SHARED OR (gpuev_top_level AND BUILD_SHARED_LIBS))
  set(gpuev_kind shared)
  add_library(gpuev SHARED src/gpuev.c)
  target_compile_definitions(gpuev PRIVATE GPUEV__EXPORTING)
  # The numbers that libtool makes of ABI_VERSION in configure.ac.
  math(EXPR gpuev_age "${PROJECT_VERSION_MINOR} - 1")
  set_target_properties(gpuev PROPERTIES SOVERSION 0 VERSION 0.${gpuev_age}.${PROJECT_VERSION_PATCH})
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(gpuev PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/gpuev.map")
  elseif(MINGW)
    target_link_options(gpuev PRIVATE -static-libgcc)
  endif()
else()
  set(gpuev_kind static)
  add_library(gpuev STATIC src/gpuev.c)
  # A private copy, which a plugin can link without exporting it.
  target_compile_definitions(gpuev PUBLIC GPUEV_EMBED)
  if(gpuev_microsoft)
    set_target_properties(gpuev PROPERTIES OUTPUT_NAME gpuev-static) # gpuev.lib imports the DLL
  endif()
  if(NOT gpuev_top_level)
    include(packaging/two-copies.cmake)
  endif()
endif()
add_library(gpuev::gpuev ALIAS gpuev)

set_target_properties(gpuev PROPERTIES C_STANDARD 11 POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
target_include_directories(gpuev PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
if(MSVC)
  target_compile_options(gpuev PRIVATE $<$<C_COMPILER_ID:MSVC>:/experimental:c11atomics>)
elseif(NOT WIN32)
  find_package(Threads REQUIRED)
  target_compile_definitions(gpuev PRIVATE _GNU_SOURCE)
  target_link_libraries(gpuev PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endif()

# Microsoft's C library has no getopt_long().
if(gpuev_top_level AND NOT gpuev_microsoft)
  add_executable(gpuev-info tools/gpuev-info.c tools/gather.c tools/print.c tools/deadline.c)
  set_target_properties(gpuev-info PROPERTIES C_STANDARD 11 UNITY_BUILD OFF)
  target_link_libraries(gpuev-info PRIVATE gpuev)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  include(run/run.cmake)
endif()

if(GPUEV_INSTALL)
  include(packaging/install.cmake)
endif()
