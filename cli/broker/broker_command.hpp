#pragma once

#include <vector>

#include "brokers/config/broker_file.hpp"
#include "cli/framework/command.hpp"

namespace tutti::cli {

Command broker_command();

/// --config, --state and --ledger: all that it takes to find a broker's ledger.
std::vector<Option> ledger_options();

/// The broker's file, if one is named, with the ledger's location as the flags make it.
brokers::BrokerConfig broker_config(const Arguments& arguments);

}  // namespace tutti::cli
