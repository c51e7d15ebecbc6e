# Builds the test programs against an installed package, with each of its two libraries.

cmake_minimum_required(VERSION 3.16)
project(maskwright_tests C CXX)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
find_package(maskwright 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(calls calls.c)
target_link_libraries(calls maskwright::static)

add_executable(misuse misuse.c)
target_link_libraries(misuse maskwright::maskwright)

add_executable(wrapper wrapper.cpp)
target_link_libraries(wrapper maskwright::maskwright Threads::Threads)
