# cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH=WHERE_VITRAIL_IS && cmake --build build/example
cmake_minimum_required(VERSION 3.20)
project(vitrail_example LANGUAGES CXX)

find_package(vitrail 0.1 REQUIRED)

add_executable(run_model main.cpp)
target_link_libraries(run_model PRIVATE vitrail::vitrail)
