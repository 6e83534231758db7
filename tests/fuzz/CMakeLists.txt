# To fuzz a parser for five minutes, in a build of its own:
#   cmake -B fuzzing -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=RelWithDebInfo -DTUTTI_FUZZ=ON
#   cmake --build fuzzing --target fuzzers
#   mkdir fuzzing/found
#   fuzzing/tests/fuzz/fuzz_hostlist -max_total_time=300 fuzzing/found tests/fuzz/corpus/hostlist
# An input that showed a fault belongs in corpus/, which fuzz_corpus_tests replays in every build.
option(TUTTI_FUZZ "Build the libFuzzer programs, which need Clang" OFF)

add_executable(fuzz_corpus_tests corpus_test.cpp targets.cpp)
target_compile_options(fuzz_corpus_tests PRIVATE -O0)
target_link_libraries(fuzz_corpus_tests PRIVATE tutti_cli tutti_fixtures GTest::gtest_main)
gtest_discover_tests(fuzz_corpus_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

if(TUTTI_FUZZ)
  # Only the parsers are compiled again, with coverage and sanitizers.
  file(GLOB parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/protocol/*.cpp
       ${PROJECT_SOURCE_DIR}/cli/jobs/*.cpp)
  set(helpers cli/framework/arguments.cpp cli/replay/gzip.cpp cli/replay/swf.cpp
              support/text_file.cpp support/toml.cpp)
  list(TRANSFORM helpers PREPEND ${PROJECT_SOURCE_DIR}/)
  add_library(tutti_fuzzed STATIC targets.cpp ${parsers} ${helpers})
  target_link_libraries(tutti_fuzzed PUBLIC tutti_support)
  target_compile_options(tutti_fuzzed PUBLIC -fsanitize=fuzzer-no-link,address,undefined
                                             -fno-sanitize-recover=all)
  target_link_options(tutti_fuzzed PUBLIC -fsanitize=fuzzer,address,undefined)

  add_custom_target(fuzzers)
  file(GLOB names RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/corpus CONFIGURE_DEPENDS corpus/*)
  foreach(name IN LISTS names)
    add_executable(fuzz_${name} fuzzer.cpp)
    target_compile_definitions(fuzz_${name} PRIVATE TUTTI_FUZZ_TARGET="${name}")
    target_link_libraries(fuzz_${name} PRIVATE tutti_fuzzed)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
endif()
