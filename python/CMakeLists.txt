find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core MODULE NO_EXTRAS module.cpp $<TARGET_OBJECTS:wattune_api>)
link_into_other_programs(_core)
target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

if(SKBUILD)
  install(TARGETS _core wattune_cli wattune-guardian DESTINATION wattune COMPONENT python)
  install(TARGETS wattune-guardian DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(PROGRAMS launcher.py RENAME wattune DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(FILES ${WATTUNE_NOTICES} RENAME THIRD_PARTY_NOTICES.txt DESTINATION ${SKBUILD_METADATA_DIR}/licenses
          COMPONENT python)
else()
  # The package as pip would lay it out, for the tests.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/wattune)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS wattune/*.py)
  foreach(path ${modules} ${PROJECT_BINARY_DIR}/wattune-guardian)
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
