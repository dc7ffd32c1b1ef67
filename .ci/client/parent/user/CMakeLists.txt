# Gets gpuev through the installed parent alone.
cmake_minimum_required(VERSION 3.10)
project(user C)
find_package(parent REQUIRED)
add_executable(overlap ../../../../examples/overlap.c)
target_link_libraries(overlap PRIVATE parent::parent)
