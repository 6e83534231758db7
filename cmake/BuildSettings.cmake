set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Parsing library headers once a batch, and not once a file, makes a full build several times faster.
option(CMAKE_UNITY_BUILD "Compile source files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Source files in a batch; 0 is a whole library")

# Designated initializers leave out the fields whose defaults are right.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 gives the first two wrongly for std::optional and std::string, and the last for every
  # source file of a batch, which it takes for a header.
  add_compile_options(-Wno-maybe-uninitialized -Wno-restrict -Wno-subobject-linkage)
endif()

# Makes the library tutti_<folder> from the folder's source files that no earlier library has taken.
function(tutti_library folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  get_property(taken GLOBAL PROPERTY TUTTI_TAKEN_SOURCES)
  list(REMOVE_ITEM sources ${taken} ${PROJECT_SOURCE_DIR}/${folder}/main.cpp)
  set_property(GLOBAL APPEND PROPERTY TUTTI_TAKEN_SOURCES ${sources})
  add_library(tutti_${name} STATIC ${sources})
  target_include_directories(tutti_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(tutti_${name} PUBLIC ${ARGN})
endfunction()
