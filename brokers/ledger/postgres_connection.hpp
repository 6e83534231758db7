#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "brokers/ledger/database.hpp"

struct pg_conn;
struct pg_result;

namespace tutti::brokers {

/// The URL without its password and options. Throws `Failure` (invalid), without repeating it.
std::string describe_postgres_url(const std::string& url);

/// A libpq pipeline: statements queue up, and one round trip carries them all. Integers travel as
/// BIGINT and texts as BYTEA. Any failure closes the connection, which ends its transaction.
class PostgresConnection {
 public:
  PostgresConnection(const std::string& url, Millis patience);

  /// The statement is prepared once for each text.
  void send(std::string_view sql, const Row& parameters);

  /// Waits for all that was sent. `each`, if given, gets the rows of the last statement.
  void finish(const Database::RowReader& each = {});

  void close() { connection_.reset(); }

 private:
  struct Release {
    void operator()(pg_conn* connection) const;
    void operator()(pg_result* result) const;
  };
  using Outcome = std::unique_ptr<pg_result, Release>;

  const std::string& prepared(std::string_view sql, const Row& parameters);
  void receive_statement(const Database::RowReader& each);
  Outcome next_outcome();
  void wait_for_server(bool sending);
  void require(bool succeeded);
  [[noreturn]] void fail(std::string_view cause);

  std::string name_;
  Millis patience_;
  std::unique_ptr<pg_conn, Release> connection_;
  std::map<std::string, std::string, std::less<>> statement_names_;
  int unanswered_ = 0;
};

}  // namespace tutti::brokers
