find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME replay COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_replay.py
                             $<TARGET_FILE:tutti>)
set_tests_properties(replay PROPERTIES TIMEOUT 600)
