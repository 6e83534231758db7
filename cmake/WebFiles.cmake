# Builds the page's files into the program, as the entries of a table that pages.cpp includes.
file(GLOB web_files CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_files})

set(entries "")
foreach(path IN LISTS web_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} content)
  string(APPEND entries "{\"/${name}\", R\"web_file(${content})web_file\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/web_files.inc CONTENT "@entries@" @ONLY)

set_source_files_properties(actors/broker/pages.cpp PROPERTIES INCLUDE_DIRECTORIES
                                                               ${PROJECT_BINARY_DIR}/generated)
