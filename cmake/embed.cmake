# Writes a source that defines `embedded_files()` for these text files, each known by its name without the folder.
function(embed_files out)
  set(entries "")
  foreach(path ${ARGN})
    cmake_path(GET path FILENAME name)
    file(READ ${path} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(WRITE ${out}.new "#include \"text/embedded.hpp\"
const std::map<std::string_view, std::string_view>& wattune::embedded_files() {
static const std::map<std::string_view, std::string_view> files{\n${entries}};\nreturn files;\n}\n")
  file(COPY_FILE ${out}.new ${out} ONLY_IF_DIFFERENT)
endfunction()
