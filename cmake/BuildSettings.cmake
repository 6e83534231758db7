set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Parsing library headers once a batch, and not once a file, makes a full build several times faster.
option(CMAKE_UNITY_BUILD "Compile source files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

# Designated initializers leave out the fields whose defaults are right.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers)

# Makes the library tutti_<folder> from every source file in the folder.
function(tutti_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(sources)
    add_library(tutti_${folder} STATIC ${sources})
    set(scope PUBLIC)
  else()
    add_library(tutti_${folder} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(tutti_${folder} ${scope} ${PROJECT_SOURCE_DIR})
  target_link_libraries(tutti_${folder} ${scope} ${ARGN})
endfunction()
