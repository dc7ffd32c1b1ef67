# A C++ plugin on the installed static library.
cmake_minimum_required(VERSION 3.14)
project(plugin CXX)
find_package(gpuev REQUIRED COMPONENTS static)
add_library(plugin MODULE plugin.cpp)
target_compile_features(plugin PRIVATE cxx_std_20)
target_link_libraries(plugin PRIVATE gpuev::static)
