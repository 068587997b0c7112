#!/usr/bin/env bash
# Builds the tarball, and a wheel for each version of Python in the arguments, into dist/. They are for this machine's
# processor, x86-64 or 64-bit ARM, and need only glibc 2.28.
set -euo pipefail
cd "$(dirname "$0")/.."
source packaging/conda.sh

(($#)) || set -- 3.10 3.11 3.12 3.13
WORK=$PWD/build-package
LIBRARIES=$CONDA_FOLDER/release/lib
VERSION=$(sed -n 's/^project(wattune VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)

prepare() {
  local python
  conda_install release build.txt "$PROCESSOR.txt"
  conda_install package package.txt
  for python; do conda_install "python$python" "python=$python" wheel.txt; done
  # Nothing of the caller's own environment may get into a release.
  unset CFLAGS CXXFLAGS CPPFLAGS CMAKE_ARGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PYTHONPATH
  PATH=$CONDA_FOLDER/package/bin:/usr/bin:/bin
  conda_use release
  # Every package is built in the same folder, so ccache compiles the engine only once.
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=$WORK/ccache CMAKE_GENERATOR=Ninja
  CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)}
  export CMAKE_BUILD_PARALLEL_LEVEL
  # An old machine's C++ library is too old for C++20.
  export LDFLAGS=-static-libstdc++
  # conda-forge's SQLiteCpp names SQLite by its whole path.
  patchelf --replace-needed "$LIBRARIES/libsqlite3.so" libsqlite3.so.0 "$LIBRARIES/libSQLiteCpp.so.0"
  if [[ $(patchelf --print-needed "$LIBRARIES/libsqlite3.so.0") == *libicu* ]]; then
    echo "This SQLite needs ICU, which is not bundled. Pin a build without it in packaging/conda/$PROCESSOR.txt." >&2
    exit 1
  fi
  mkdir -p "$WORK" dist
  rm -f dist/wattune-*
  python packaging/notices.py "$CONDA_FOLDER/release" "$CONDA_FOLDER/python$1" >"$WORK/notices.txt"
}

build_tarball() {
  local name library file
  name=wattune-$VERSION-linux-$PROCESSOR
  local root=$WORK/$name
  rm -rf "$WORK/cmake" "$root"
  cmake -S . -B "$WORK/cmake" --log-level=WARNING -DWATTUNE_BUILD_EXAMPLES=OFF -DWATTUNE_NOTICES="$WORK/notices.txt" \
    -DCMAKE_INSTALL_LIBDIR=lib
  cmake --build "$WORK/cmake"
  cmake --install "$WORK/cmake" --prefix "$root" --strip >/dev/null
  # The bundled libraries get names of their own, so that none is mistaken for a copy that the user's program has.
  local renames=()
  for library in libre2.so.9 libSQLiteCpp.so.0 libsqlite3.so.0; do
    install -D "$LIBRARIES/$library" "$root/lib/wattune/wattune-$library"
    "$PROCESSOR-conda-linux-gnu-strip" "$root/lib/wattune/wattune-$library"
    patchelf --set-soname "wattune-$library" "$root/lib/wattune/wattune-$library"
    renames+=(--replace-needed "$library" "wattune-$library")
  done
  for file in "$root"/lib/wattune/* "$root/lib/libwattune.so.$VERSION" "$root/bin/wattune"; do
    patchelf "${renames[@]}" "$file"
    patchelf --set-rpath "\$ORIGIN/$(realpath --relative-to "$(dirname "$file")" "$root/lib/wattune")" "$file"
  done
  tar --create --gzip --owner=0 --group=0 --file "dist/$name.tar.gz" --directory "$WORK" "$name"
}

build_wheel() {
  rm -rf "$WORK/cmake" "$WORK/wheel"
  "$CONDA_FOLDER/python$1/bin/python" -m pip wheel . --quiet --no-build-isolation --no-deps --wheel-dir "$WORK/wheel" \
    --config-settings build-dir="$WORK/cmake" --config-settings cmake.define.WATTUNE_NOTICES="$WORK/notices.txt"
  AUDITWHEEL_LD_LIBRARY_PATH=$LIBRARIES auditwheel repair --plat "manylinux_2_28_$PROCESSOR" --only-plat --wheel-dir dist "$WORK"/wheel/*.whl
}

prepare "$@"
build_tarball
for python; do build_wheel "$python"; done
ls -lh dist
