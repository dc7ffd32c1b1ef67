include(CMakeFindDependencyMacro)
find_dependency(gpuev)
include("${CMAKE_CURRENT_LIST_DIR}/parent.cmake")
