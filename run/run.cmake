# SPDX-License-Identifier: MIT
# The target gpuev::cudart; and gpuev-run with its library, except in a subproject.
set(gpuev_run_sources run/pace.c run/copies.c run/say.c run/seconds.c run/hang.c
  run/hang_native.c run/hang_python.c run/hang_frames.c)

add_library(gpuev-cudart STATIC ${gpuev_run_sources} run/cudart.c)
add_library(gpuev::cudart ALIAS gpuev-cudart)
set_target_properties(gpuev-cudart PROPERTIES EXPORT_NAME cudart C_STANDARD 11
  POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
# The flags are those of gpuev-cudart.pc.in. They are no link options, since under old policies
# those do not pass through a static library.
target_link_libraries(gpuev-cudart PRIVATE gpuev Threads::Threads ${CMAKE_DL_LIBS}
  INTERFACE -Wl,--undefined=gpuev__run_constructor,--exclude-libs=libgpuev.a)
if(NOT gpuev_top_level AND NOT GPUEV_INSTALL)
  set_target_properties(gpuev-cudart PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(gpuev_top_level)
  include(GNUInstallDirs)
  add_executable(gpuev-run run/launcher.c run/say.c run/seconds.c)
  target_compile_definitions(gpuev-run PRIVATE RUN_BINDIR="${CMAKE_INSTALL_FULL_BINDIR}"
    RUN_LIBDIR="${CMAKE_INSTALL_FULL_LIBDIR}/gpuev")

  add_library(gpuev-injected MODULE ${gpuev_run_sources} run/inject.c src/gpuev.c)
  set_target_properties(gpuev-injected PROPERTIES OUTPUT_NAME gpuev-run)
  target_compile_definitions(gpuev-injected PRIVATE GPUEV_EMBED)
  target_link_options(gpuev-injected PRIVATE
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/run/inject.map")

  foreach(target gpuev-run gpuev-injected)
    set_target_properties(${target} PROPERTIES C_STANDARD 11 UNITY_BUILD OFF)
    target_include_directories(${target} PRIVATE include)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  endforeach()
endif()
