#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "brokers/ledger/database.hpp"

namespace tutti::brokers {

std::unique_ptr<Database> open_sqlite(const std::filesystem::path& file);
std::unique_ptr<Database> open_postgres(const std::string& url, Millis patience);

}  // namespace tutti::brokers
