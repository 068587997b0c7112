set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Headers alone.
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
# These have no CMake package that is the same in Debian and conda-forge.
function(find_headers name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(${name}::headers INTERFACE IMPORTED)
  target_include_directories(${name}::headers INTERFACE ${${name}_INCLUDE_DIR})
endfunction()
find_headers(Boost boost/math/distributions.hpp)
find_headers(OpenCL CL/cl.h)
find_headers(toml toml++/toml.h)

# iconv is part of the C library, unless a conda environment brings its own, whose header then comes first.
find_library(ICONV_LIBRARY iconv)
add_library(iconv INTERFACE IMPORTED)
target_link_libraries(iconv INTERFACE $<$<BOOL:${ICONV_LIBRARY}>:${ICONV_LIBRARY}>)

find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
