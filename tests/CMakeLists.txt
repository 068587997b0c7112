find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests EXCLUDE_FROM_ALL ${unit_sources})
set_target_properties(unit_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(unit_tests PRIVATE . ../benchmarks)
target_link_libraries(unit_tests PRIVATE wattune_engine GTest::gtest_main rapidcheck)

# In a folder of its own, so that nothing finds it unless a test asks for it.
add_library(stand_in_driver MODULE EXCLUDE_FROM_ALL stand_in/nvml.cpp stand_in/cuda.cpp stand_in/machine.cpp)
set_target_properties(stand_in_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
target_link_libraries(stand_in_driver PRIVATE ${CMAKE_DL_LIBS})
# Servers in Python load it too, and have no sanitizer's library.
target_compile_options(stand_in_driver PRIVATE -fno-sanitize=all)

add_executable(stand_in_tool EXCLUDE_FROM_ALL stand_in/tool.cpp stand_in/machine.cpp)
set_target_properties(stand_in_tool PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
target_link_libraries(stand_in_tool PRIVATE ${CMAKE_DL_LIBS})

# Plays back a recording of a driver. It has one function for each call that the product declares.
set(declarations ${PROJECT_SOURCE_DIR}/src/device/nvidia/nvml.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${declarations})
file(READ ${declarations} text)
string(REGEX MATCHALL "\"nvml[A-Za-z0-9_]+\"" calls "${text}")
list(TRANSFORM calls REPLACE "\"(.*)\"" "REPLAYED(\\1)\n")
string(JOIN "" calls ${calls})
file(CONFIGURE OUTPUT replayed_calls.inc CONTENT "${calls}")
add_library(replay_driver MODULE EXCLUDE_FROM_ALL stand_in/replay.cpp)
set_target_properties(replay_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
target_include_directories(replay_driver PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(replay_driver PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(replay_driver PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

add_library(full_disk MODULE EXCLUDE_FROM_ALL stand_in/full_disk.cpp)
set_target_properties(full_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)

add_library(stand_in_amdgpu MODULE EXCLUDE_FROM_ALL stand_in/amdgpu.cpp stand_in/machine.cpp)
set_target_properties(stand_in_amdgpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
target_link_libraries(stand_in_amdgpu PRIVATE ${CMAKE_DL_LIBS})
# It replaces `open`, of which the fortified headers have an inline version.
target_compile_options(stand_in_amdgpu PRIVATE -U_FORTIFY_SOURCE)

# The tool has to start quickly, and any job may inherit what is preloaded.
foreach(plain stand_in_tool full_disk stand_in_amdgpu)
  target_compile_options(${plain} PRIVATE -fno-sanitize=all)
  target_link_options(${plain} PRIVATE -fno-sanitize=all)
endforeach()

add_custom_target(test_programs DEPENDS unit_tests stand_in_driver replay_driver stand_in_tool full_disk stand_in_amdgpu)

# A system's MPI cannot be mixed with conda's compiler.
set(MPI_CXX_SKIP_MPICXX ON)
set(MPI_EXECUTABLE_SUFFIX .mpich)
if(NOT CMAKE_CXX_COMPILER MATCHES conda)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(MPI_FOUND)
  add_executable(mpi_example EXCLUDE_FROM_ALL ../examples/mpi/mpi_loop.cpp)
  target_link_libraries(mpi_example PRIVATE wattune::wattune MPI::MPI_CXX)
  add_dependencies(test_programs mpi_example)
endif()
