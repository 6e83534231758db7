file(GLOB world CONFIGURE_DEPENDS world/*.cpp)
add_library(tutti_world STATIC ${world})
target_link_libraries(tutti_world PUBLIC tutti_local)

file(GLOB seeded CONFIGURE_DEPENDS seeded/*.cpp)
add_executable(simulation ${seeded})
target_link_libraries(simulation PRIVATE tutti_world CLI11::CLI11)

set(TUTTI_SIMULATION_SEEDS 2000 CACHE STRING "How many seeds the simulation test runs")
add_test(NAME simulation COMMAND simulation --count ${TUTTI_SIMULATION_SEEDS})
