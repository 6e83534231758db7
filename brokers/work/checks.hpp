#pragma once

#include "protocol/work.hpp"

// Each throws `Failure` (invalid), naming the field.

namespace tutti::brokers {

void check_submission(const api::WorkSubmission& submission);
void check_run(const api::WorkRun& run);
void check_work_request(const api::WorkRequest& request);

}  // namespace tutti::brokers
