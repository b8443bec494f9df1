# Installs a folder laid out like CANN's. Every stand-in call is in ascendcl; the rest are empty.
cmake_minimum_required(VERSION 3.14)
project(standin LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 11)

add_library(ascendcl STATIC standin.cpp)
target_include_directories(ascendcl PRIVATE include)
file(WRITE "${CMAKE_BINARY_DIR}/empty.cpp" "int standinPlaceholder;\n")
foreach(name nnopbase opapi_nn opapi_math)
  add_library(${name} STATIC "${CMAKE_BINARY_DIR}/empty.cpp")
endforeach()

install(TARGETS ascendcl nnopbase opapi_nn opapi_math DESTINATION lib64)
install(DIRECTORY include DESTINATION .)
