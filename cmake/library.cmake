collect_sources(src/api)
add_library(wattune_api OBJECT ${sources})
set_target_properties(wattune_api PROPERTIES UNITY_BUILD_MODE GROUP)
target_include_directories(wattune_api PRIVATE include src)
target_link_libraries(wattune_api PRIVATE wattune_profile wattune_live)

# Takes only the parts of the engine that the API reaches, so that a user's process never loads RE2 or any
# other library that it might have in another version.
function(link_into_other_programs target)
  add_dependencies(${target} wattune-guardian)
  # As files, the layers do not bring along the libraries that their other parts use.
  foreach(layer live profile rerun tune results store space logs text)
    list(APPEND archives $<TARGET_FILE:wattune_${layer}>)
    add_dependencies(${target} wattune_${layer})
  endforeach()
  target_link_libraries(${target} PRIVATE ${archives} wattune_control wattune_meter
                                          SQLiteCpp SQLite::SQLite3 ZLIB::ZLIB)
  # A sanitizer's tables keep the unused parts alive.
  target_link_libraries(${target} PRIVATE $<$<CONFIG:Sanitize>:PkgConfig::RE2>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
endfunction()

add_library(wattune SHARED $<TARGET_OBJECTS:wattune_api>)
add_library(wattune::wattune ALIAS wattune)
link_into_other_programs(wattune)
target_link_options(wattune PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/api/exports.map)
# A sanitizer's functions are in the program that loads the library, so only there may symbols stay undefined.
target_link_options(wattune PRIVATE $<$<NOT:$<CONFIG:Sanitize>>:LINKER:-z,defs>)
target_include_directories(wattune INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(wattune INTERFACE cxx_std_17)
set_target_properties(wattune PROPERTIES VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
