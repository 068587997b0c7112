# Functions for building with conda-forge's packages, which need no root. The pinned lists are in packaging/conda/.

CONDA_FOLDER=$PWD/build-conda
PROCESSOR=$(uname -m)

conda_program() {
  command -v "${MAMBA_EXE:-micromamba}" || command -v mamba || command -v "${CONDA_EXE:-conda}" || {
    echo "This needs conda, mamba or micromamba. Miniforge installs the first two without root." >&2
    return 1
  }
}

# Makes sure that the environment $1 has these packages. An argument that ends in .txt names a list of them.
conda_install() {
  local prefix=$CONDA_FOLDER/$1 argument packages=() program verb=create
  for argument in "${@:2}"; do
    if [[ $argument == *.txt ]]; then
      mapfile -t -O "${#packages[@]}" packages < <(grep -v '^#' "packaging/conda/$argument")
    else
      packages+=("$argument")
    fi
  done
  grep -qsxF "${packages[*]}" "$prefix/installed" && return
  program=$(conda_program)
  [[ ! -d $prefix/conda-meta ]] || verb=install
  echo "Installing into $prefix: ${packages[*]}" >&2
  "$program" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2 || {
    echo "$program could not install them." >&2
    return 1
  }
  echo "${packages[*]}" >>"$prefix/installed"
}

# From now on, compile with the environment $1.
conda_use() {
  local prefix=$CONDA_FOLDER/$1
  export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig
  export CXX=$prefix/bin/$PROCESSOR-conda-linux-gnu-c++
  export CUDAHOSTCXX=$CXX
  # conda-forge's libraries may use a newer C++ library than the compiler's own, which is there when they run.
  export LDFLAGS=-Wl,-rpath,$prefix/lib,-rpath-link,$prefix/lib,--allow-shlib-undefined
}
