#include "actors/transport/beast/byte_stream.hpp"

#include <openssl/x509v3.h>

#include <array>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <optional>

namespace tutti::actors::transport {

struct ByteStream::Shared : std::enable_shared_from_this<Shared> {
  using Closing = asio::any_completion_handler<void(ErrorCode)>;

  explicit Shared(Socket connected)
      : socket(std::move(connected)), deadline(socket.get_executor()) {}

  SSL* start_tls(const TlsContext& context) {
    // The stream takes a reference of its own; `borrowed` gives this one back.
    SSL_CTX_up_ref(context.get());
    asio::ssl::context borrowed(context.get());
    return tls.emplace(socket, borrowed).native_handle();
  }

  void shake_hands(asio::ssl::stream_base::handshake_type side, Done done) {
    tls->async_handshake(side, [self = shared_from_this(),
                                then = std::move(done)](ErrorCode error) { then(error); });
  }

  void finish_sending(Closing done) {
    ErrorCode ignored;
    socket.shutdown(Socket::shutdown_send, ignored);
    discard_input(std::make_unique<Scrap>(), std::move(done));
  }

  void close() {
    ErrorCode ignored;
    socket.close(ignored);
    deadline.cancel();
  }

  Socket socket;
  std::optional<asio::ssl::stream<Socket&>> tls;
  asio::steady_timer deadline;
  bool expired = false;
  std::uint64_t bytes_read = 0;

 private:
  using Scrap = std::array<char, 16'384>;

  void discard_input(std::unique_ptr<Scrap> scrap, Closing done) {
    const asio::mutable_buffer buffer = asio::buffer(*scrap);
    socket.async_read_some(buffer, [self = shared_from_this(), kept = std::move(scrap),
                                    then = std::move(done)](ErrorCode error, std::size_t) mutable {
      if (error) {
        self->close();
        std::move(then)(ErrorCode{});
      } else {
        self->discard_input(std::move(kept), std::move(then));
      }
    });
  }
};

ByteStream::ByteStream(Socket socket) : shared_(std::make_shared<Shared>(std::move(socket))) {}

ByteStream::executor_type ByteStream::get_executor() const {
  return shared_->socket.get_executor();
}

ByteStream::Socket& ByteStream::socket() { return shared_->socket; }

void ByteStream::accept_tls(const TlsContext& context, Done done) {
  shared_->start_tls(context);
  shared_->shake_hands(asio::ssl::stream_base::server, std::move(done));
}

void ByteStream::connect_tls(const TlsContext& context, const std::string& host, Done done) {
  SSL* session = shared_->start_tls(context);
  X509_VERIFY_PARAM* check = SSL_get0_param(session);
  if (X509_VERIFY_PARAM_set1_ip_asc(check, host.c_str()) != 1) {
    X509_VERIFY_PARAM_set_hostflags(check, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (X509_VERIFY_PARAM_set1_host(check, host.data(), host.size()) != 1) {
      done(asio::error::invalid_argument);
      return;
    }
    SSL_set_tlsext_host_name(session, host.c_str());
  }
  shared_->shake_hands(asio::ssl::stream_base::client, std::move(done));
}

std::string ByteStream::certificate_problem() const {
  const long result =
      shared_->tls ? SSL_get_verify_result(shared_->tls->native_handle()) : X509_V_OK;
  return result == X509_V_OK ? "" : X509_verify_cert_error_string(result);
}

void ByteStream::expire_after(Millis limit) {
  shared_->deadline.expires_after(limit);
  shared_->deadline.async_wait([weak = std::weak_ptr(shared_)](ErrorCode) {
    // Judged by the time and not the error: a wait that has just ended can no longer be cancelled.
    const std::shared_ptr<Shared> shared = weak.lock();
    if (shared && shared->deadline.expiry() <= std::chrono::steady_clock::now()) {
      shared->expired = true;
      shared->close();
    }
  });
}

void ByteStream::never_expire() {
  shared_->deadline.expires_at(asio::steady_timer::time_point::max());
}

bool ByteStream::expired() const { return shared_->expired; }

std::uint64_t ByteStream::bytes_read() const { return shared_->bytes_read; }

void ByteStream::close_gently(asio::any_completion_handler<void(ErrorCode)> done) {
  expire_after(std::chrono::seconds{5});
  if (!shared_->tls) {
    shared_->finish_sending(std::move(done));
    return;
  }
  shared_->tls->async_shutdown([shared = shared_, then = std::move(done)](ErrorCode) mutable {
    shared->finish_sending(std::move(then));
  });
}

void ByteStream::close() { shared_->close(); }

void ByteStream::read(const Few<asio::mutable_buffer>& buffers, Transferred done) {
  auto counted = [shared = shared_, then = std::move(done)](ErrorCode error,
                                                            std::size_t count) mutable {
    shared->bytes_read += count;
    std::move(then)(error, count);
  };
  if (shared_->tls) {
    shared_->tls->async_read_some(buffers, std::move(counted));
  } else {
    shared_->socket.async_read_some(buffers, std::move(counted));
  }
}

void ByteStream::write(const Few<asio::const_buffer>& buffers, Transferred done) {
  auto written = [shared = shared_, then = std::move(done)](
                     ErrorCode error, std::size_t count) mutable { std::move(then)(error, count); };
  if (shared_->tls) {
    shared_->tls->async_write_some(buffers, std::move(written));
  } else {
    shared_->socket.async_write_some(buffers, std::move(written));
  }
}

}  // namespace tutti::actors::transport
