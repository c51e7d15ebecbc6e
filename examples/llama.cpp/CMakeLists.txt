cmake_minimum_required(VERSION 3.16)
project(maskwright_llama CXX)

set(CMAKE_CXX_STANDARD 17)
find_package(maskwright REQUIRED)
find_package(llama REQUIRED)

add_library(sampler sampler.cpp)
target_link_libraries(sampler PUBLIC maskwright::maskwright llama)

foreach(program generate compare)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} sampler)
endforeach()
