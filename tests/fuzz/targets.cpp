#include "tests/fuzz/targets.hpp"

#include <array>
#include <stdexcept>
#include <string>

#include "cli/jobs/job_file.hpp"
#include "cli/replay/swf.hpp"
#include "protocol/hostlist.hpp"
#include "protocol/json_codec.hpp"
#include "protocol/local_time.hpp"
#include "protocol/rpc.hpp"
#include "protocol/text.hpp"
#include "protocol/time_text.hpp"
#include "protocol/wire.hpp"
#include "support/text_file.hpp"

namespace tutti::fuzz {
namespace {

constexpr Instant fuzz_now{Duration{1'799'020'800}};

/// What we wrote ourselves must be neither refused nor misread.
template <class Holds>
void require(const char* what, const Holds& holds) {
  try {
    if (holds()) {
      return;
    }
  } catch (const Failure& failure) {
    throw std::logic_error(std::string(what) + ": " + failure.what());
  }
  throw std::logic_error(what);
}

void feed_hostlist(std::string_view input) {
  const std::vector<std::string> names = expand_hostlist(input);
  require("a host list reads back",
          [&] { return expand_hostlist(compress_hostlist(names)) == names; });
}

void feed_time(std::string_view input) {
  const Instant instant = parse_time(input, fuzz_now);
  require("a time reads back", [&] { return parse_rfc3339(format_rfc3339(instant)) == instant; });
}

void feed_duration(std::string_view input) {
  const Duration duration = parse_duration(input);
  require("a duration reads back",
          [&] { return parse_duration(format_duration(duration)) == duration; });
}

void feed_size(std::string_view input) {
  const Bytes size = parse_size(input);
  require("a size reads back", [&] { return parse_size(format_size(size)) == size; });
}

void feed_job_file(std::string_view input) {
  cli::parse_job_file("job", support::decode_text(input), fuzz_now).validate();
}

void feed_swf(std::string_view input) {
  const cli::Trace trace = cli::parse_swf("log", input);
  for (const cli::TraceJob& job : trace.jobs) {
    require("a job can be replayed", [&] {
      return job.processors > 0 && job.processors <= trace.processors && job.run_time > Duration{};
    });
  }
}

template <class Decode>
void feed_frame(std::string_view input, const Decode& decode) {
  const std::string frame = wire::encode(decode(input));
  require("a frame reads back", [&] { return wire::encode(decode(frame)) == frame; });
}

void feed_to_site(std::string_view input) { feed_frame(input, wire::decode_to_site); }

void feed_to_broker(std::string_view input) { feed_frame(input, wire::decode_to_broker); }

void feed_call(std::string_view input) {
  const auto decoded = rpc::decode_call(input);
  const auto* call = std::get_if<rpc::Call>(&decoded);
  if (call == nullptr) {
    throw Failure(Reason::invalid, "This is no call.");
  }
  const auto request = from_json<Request>(call->params);
  validate(request);
  require("a request reads back", [&] { return from_json<Request>(to_json(request)) == request; });
}

}  // namespace

bool Target::accepts(std::string_view input) const {
  try {
    feed(input);
    return true;
  } catch (const Failure& failure) {
    require("a refusal is safe to print",
            [&] { return printable(failure.what()) == failure.what(); });
    return false;
  } catch (const support::TextError&) {
    return false;
  }
}

std::span<const Target> targets() {
  static constexpr std::array<Target, 9> all{{{"hostlist", feed_hostlist},
                                              {"time", feed_time},
                                              {"duration", feed_duration},
                                              {"size", feed_size},
                                              {"job_file", feed_job_file},
                                              {"swf", feed_swf},
                                              {"to_site", feed_to_site},
                                              {"to_broker", feed_to_broker},
                                              {"call", feed_call}}};
  return all;
}

}  // namespace tutti::fuzz
