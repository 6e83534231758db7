#include "cli/commands.hpp"
#include "cli/framework/program.hpp"

int main(int argc, char** argv) {
  return tutti::cli::run_program(tutti::cli::tutti_command(), {argv + 1, argv + argc});
}
