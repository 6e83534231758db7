#include "cli/client/each_id.hpp"

#include "cli/client/call.hpp"
#include "cli/framework/program.hpp"
#include "protocol/rpc.hpp"

namespace tutti::cli {

int for_each_id(const Arguments& arguments,
                const std::function<json::value(const std::string&)>& act) {
  json::array results;
  int status = 0;
  for (const std::string& id : arguments.all("ID")) {
    try {
      results.push_back(act(id));
    } catch (const Failure& failure) {
      const Error& error = failure.error();
      if (is_outage(failure) || error.reason == Reason::unauthenticated) {
        throw;
      }
      if (!arguments.json()) {
        print_error(error, false);
      }
      results.emplace_back(json::object{{"error", rpc::error_object(error)}});
      status = status == 0 ? exit_status(error.reason) : status;
    }
  }
  if (arguments.json()) {
    print_json(results.size() == 1 ? results.front() : json::value(results));
  }
  return status;
}

}  // namespace tutti::cli
