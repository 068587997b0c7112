set(CMAKE_UNITY_BUILD OFF)
# The inherited warning flags are not nvcc's.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
# A fused multiply-add would round the initial cells differently.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings};-ffp-contract=off>")

add_executable(earthquake main.cpp cpu.cpp host.cpp serial.cpp team.cpp)
target_link_libraries(earthquake PRIVATE CLI11::CLI11 fmt::fmt-header-only Threads::Threads)

function(add_row_kernel name lanes)
  add_library(earthquake_${name} OBJECT row_kernel.cpp)
  target_compile_definitions(earthquake_${name} PRIVATE ROW_KERNEL=step_row_${name} LANES=${lanes})
  target_compile_options(earthquake_${name} PRIVATE ${ARGN})
  target_link_libraries(earthquake PRIVATE earthquake_${name})
endfunction()
add_row_kernel(baseline 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_row_kernel(avx2 8 -mavx2)
  add_row_kernel(avx512 16 -mavx512f -mavx512dq)
endif()

find_package(OpenCL QUIET)
find_path(OPENCL_HPP_FOLDER CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})
if(OpenCL_FOUND AND OPENCL_HPP_FOLDER)
  file(READ kernels.cl kernels)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels.cl)
  file(CONFIGURE OUTPUT kernels.inc CONTENT "R\"kernels(@kernels@)kernels\"\n" @ONLY)
  target_sources(earthquake PRIVATE opencl.cpp)
  target_include_directories(earthquake PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(earthquake PRIVATE WITH_OPENCL)
  target_link_libraries(earthquake PRIVATE OpenCL::OpenCL)
endif()

option(EARTHQUAKE_CUDA "Build the cuda back end if nvcc works" ON)
if(EARTHQUAKE_CUDA)
  # This compiles a trial program, so an nvcc that rejects the host compiler counts as absent.
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(EARTHQUAKE_CUDA AND CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  target_sources(earthquake PRIVATE cuda.cu)
  target_compile_definitions(earthquake PRIVATE WITH_CUDA)
  # The static runtime loads the driver on first use, so the program starts without one.
  set_target_properties(earthquake PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static
                                              CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
endif()
