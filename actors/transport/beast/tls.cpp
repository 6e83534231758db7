#include "actors/transport/beast/tls.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <new>
#include <system_error>

#include "protocol/error.hpp"

namespace tutti::actors::transport {
namespace {

TlsContext make_tls(const SSL_METHOD* method) {
  TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context) {
    throw std::bad_alloc();
  }
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  ERR_clear_error();
  return context;
}

[[noreturn]] void refuse_pem(std::string_view what, const std::filesystem::path& file) {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  const char* reason = ERR_reason_error_string(error);
  const std::string cause = ERR_SYSTEM_ERROR(error)
                                ? std::generic_category().message(ERR_GET_REASON(error))
                                : std::string(reason == nullptr ? "unreadable" : reason);
  throw Failure(Reason::invalid, fmt::format("Cannot use {} ({}). It must be {}, in PEM.",
                                             file.string(), cause, what));
}

}  // namespace

TlsContext make_server_tls(const Certificate& certificate) {
  TlsContext context = make_tls(TLS_server_method());
  // OpenSSL would otherwise wait at the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate.chain_file.c_str()) != 1) {
    refuse_pem("a certificate and its chain", certificate.chain_file);
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), certificate.key_file.c_str(), SSL_FILETYPE_PEM) !=
          1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    refuse_pem("the certificate's private key, with no passphrase", certificate.key_file);
  }
  return context;
}

TlsContext make_client_tls(const std::optional<std::filesystem::path>& ca_file) {
  TlsContext context = make_tls(TLS_client_method());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (!ca_file) {
    SSL_CTX_set_default_verify_paths(context.get());
  } else if (SSL_CTX_load_verify_file(context.get(), ca_file->c_str()) != 1) {
    refuse_pem("the certificates of the authorities to trust", *ca_file);
  }
  return context;
}

}  // namespace tutti::actors::transport
