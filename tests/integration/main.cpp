#include <gtest/gtest.h>

#include "tests/integration/harness/daemon.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  tutti::harness::show_logs_if(testing::Test::HasFailure);
  return RUN_ALL_TESTS();
}
