cmake_minimum_required(VERSION 3.22)
project(wattune VERSION 0.1.0 DESCRIPTION "Finds the GPU setting that does a job on the least energy" LANGUAGES CXX)

option(WATTUNE_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(WATTUNE_BUILD_PYTHON "Build the Python module" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# g++ 12 reports impossible overlaps inside std::string under -Wrestrict.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-restrict -ffunction-sections -fdata-sections)
add_link_options(LINKER:--as-needed)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

include(cmake/layers.cmake)

add_layer(base USES fmt::fmt nlohmann_json::nlohmann_json Boost::headers)
target_compile_definitions(wattune_base PUBLIC WATTUNE_VERSION="${PROJECT_VERSION}")
add_layer(os USES wattune_base Threads::Threads ${CMAKE_DL_LIBS})
add_layer(device USES wattune_os)
add_layer(control USES wattune_device WITHOUT guardian)
add_layer(meter USES wattune_device)

# The guardian may run as root, so it contains only these lowest layers.
collect_sources(src/control/guardian)
add_executable(wattune-guardian ${sources})
target_link_libraries(wattune-guardian PRIVATE wattune_control)
target_link_options(wattune-guardian PRIVATE LINKER:--gc-sections)

file(GLOB_RECURSE assets CONFIGURE_DEPENDS assets/*)
embed_files(${PROJECT_BINARY_DIR}/embedded_files.cpp ${assets} ${CHART_JS})
collect_sources(src/text src/space src/results src/store src/kernel src/tune src/drive src/logs src/bench src/profile
                src/predict src/defaults src/doctor src/report)
add_library(wattune_engine STATIC ${sources} ${PROJECT_BINARY_DIR}/embedded_files.cpp)
target_include_directories(wattune_engine PUBLIC src include)
target_link_libraries(wattune_engine PUBLIC wattune_control wattune_meter Eigen3::Eigen
                                     PRIVATE SQLiteCpp SQLite::SQLite3 ZLIB::ZLIB ICU::uc PkgConfig::RE2 ${CSV_LIBRARY}
                                             tomlplusplus::tomlplusplus PkgConfig::NLOPT ${XGBOOST_LIBRARY})

collect_sources(src/cli)
add_executable(wattune_cli ${sources})
set_source_files_properties(src/cli/arguments.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(wattune_cli PROPERTIES OUTPUT_NAME wattune)
target_link_libraries(wattune_cli PRIVATE wattune_engine CLI11::CLI11)
add_dependencies(wattune_cli wattune-guardian)

set_target_properties(wattune_engine wattune-guardian wattune_cli PROPERTIES UNITY_BUILD_MODE GROUP)

include(cmake/library.cmake)

if(WATTUNE_BUILD_PYTHON OR WATTUNE_BUILD_TESTS)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
  add_subdirectory(examples/earthquake)
  add_executable(loop_example examples/loop/loop.cpp)
  target_link_libraries(loop_example PRIVATE wattune::wattune)
endif()

if(WATTUNE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
