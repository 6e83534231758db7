#pragma once

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "actors/transport/beast/reactor.hpp"
#include "actors/transport/beast/tls.hpp"
#include "protocol/time.hpp"

namespace tutti::actors::transport {

/// A TCP connection that is plain or TLS as decided at run time, with a deadline. Beast sees this
/// one stream type, and so is compiled once. Copies share the connection. Loop's thread only.
class ByteStream {
 public:
  using executor_type = asio::io_context::executor_type;
  using Socket = asio::basic_stream_socket<asio::ip::tcp, executor_type>;
  using Done = std::function<void(ErrorCode)>;

  explicit ByteStream(Socket socket);

  executor_type get_executor() const;
  Socket& socket();

  void accept_tls(const TlsContext& context, Done done);
  /// Checks that the certificate is for `host`.
  void connect_tls(const TlsContext& context, const std::string& host, Done done);
  /// Why the peer's certificate was refused, or empty.
  std::string certificate_problem() const;

  /// Closes the socket then, which fails whatever is pending.
  void expire_after(Millis limit);
  void never_expire();
  bool expired() const;

  std::uint64_t bytes_read() const;

  /// Says that we have no more to send, and reads on until the peer says so too: to close a socket
  /// with unread bytes would reset it, and the peer might never see our last words.
  void close_gently(asio::any_completion_handler<void(ErrorCode)> done);
  void close();

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    read(first_few<asio::mutable_buffer>(buffers), Transferred(std::forward<Handler>(handler)));
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    write(first_few<asio::const_buffer>(buffers), Transferred(std::forward<Handler>(handler)));
  }

 private:
  using Transferred = asio::any_completion_handler<void(ErrorCode, std::size_t)>;

  template <class Buffer>
  using Few = boost::container::static_vector<Buffer, 16>;

  /// A read or a write may always stop short, so the rest can wait for the next.
  template <class Buffer, class Buffers>
  static Few<Buffer> first_few(const Buffers& buffers) {
    Few<Buffer> few;
    for (auto next = asio::buffer_sequence_begin(buffers);
         next != asio::buffer_sequence_end(buffers) && few.size() < few.capacity(); ++next) {
      if (const Buffer buffer = *next; buffer.size() > 0) {
        few.push_back(buffer);
      }
    }
    return few;
  }

  void read(const Few<asio::mutable_buffer>& buffers, Transferred done);
  void write(const Few<asio::const_buffer>& buffers, Transferred done);

  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace tutti::actors::transport
