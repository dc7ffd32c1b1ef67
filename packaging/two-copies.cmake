# SPDX-License-Identifier: MIT
# Warns of a parent's shared library that has a private copy of gpuev and hands its users another.

# Sets `found` if whoever links this target also links gpuev.
function(_gpuev_is_passed_on target)
  set(found FALSE PARENT_SCOPE)
  set(left ${target})
  set(seen "")
  while(NOT left STREQUAL "")
    list(GET left 0 item)
    list(REMOVE_AT left 0)
    string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" item "${item}")
    if(item MATCHES "^(gpuev::)?gpuev$")
      set(found TRUE PARENT_SCOPE)
    elseif(TARGET "${item}" AND NOT item IN_LIST seen)
      list(APPEND seen ${item})
      get_target_property(more ${item} INTERFACE_LINK_LIBRARIES)
      list(APPEND left ${more})
    endif()
  endwhile()
endfunction()

function(_gpuev_warn_of_two_copies folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "SHARED_LIBRARY")
      _gpuev_is_passed_on(${target})
      if(found)
        message(WARNING
          "The shared library ${target} links the static gpuev PUBLIC. It and each program that "
          "links it get two copies of gpuev, which share no events, trace hook or last error. "
          "Set GPUEV_SHARED to ON before adding gpuev, or link gpuev::gpuev PRIVATE.")
      endif()
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(folder IN LISTS folders)
    _gpuev_warn_of_two_copies("${folder}")
  endforeach()
endfunction()

# The parent's targets exist only once all of it has been read.
if(NOT CMAKE_VERSION VERSION_LESS 3.19)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}"
    CALL _gpuev_warn_of_two_copies "${CMAKE_SOURCE_DIR}")
endif()
