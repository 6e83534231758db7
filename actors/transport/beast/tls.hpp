#pragma once

#include <openssl/types.h>

#include <filesystem>
#include <memory>
#include <optional>

#include "actors/transport/server.hpp"

// Both throw `Failure` (invalid), naming the file that cannot be used.

namespace tutti::actors::transport {

using TlsContext = std::shared_ptr<SSL_CTX>;

TlsContext make_server_tls(const Certificate& certificate);
TlsContext make_client_tls(const std::optional<std::filesystem::path>& ca_file);

}  // namespace tutti::actors::transport
