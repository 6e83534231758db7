#include "brokers/access/directory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "protocol/limits.hpp"
#include "protocol/names.hpp"
#include "protocol/text.hpp"
#include "protocol/time_text.hpp"
#include "support/digest.hpp"
#include "support/random.hpp"

namespace tutti::brokers {
namespace {

/// 200 bits, so a fast hash with no salt is enough.
constexpr std::size_t secret_length = 40;
constexpr std::size_t token_id_length = 10;
constexpr std::size_t most_consumers = 256;

bool has_expired(const api::TokenInfo& token, Instant now) {
  return token.expires && *token.expires <= now;
}

void check_account_name(const std::string& field, const std::string& name) {
  if (name.empty() || name.size() > limits::name_bytes || printable(name) != name) {
    throw_invalid(field, fmt::format("'{}' must be from 1 to {} bytes, with no control characters.",
                                     field, limits::name_bytes));
  }
}

void check_token_params(const api::TokenParams& params, Instant now) {
  check_account_name("name", params.name);
  if (params.role == api::Role::site && !is_site_name(params.name)) {
    throw_invalid("name",
                  fmt::format("A site cannot be named {}. {}", quote(params.name), site_name_rule));
  }
  if (params.role != api::Role::site &&
      (params.name == "broker" || params.name.starts_with("site:"))) {
    throw_invalid("name", fmt::format("Events use {} for what no user did. Choose another name.",
                                      quote(params.name)));
  }
  if (params.consumers.size() > most_consumers) {
    throw_invalid("consumers", fmt::format("A token may list {} consumers.", most_consumers));
  }
  for (const std::string& consumer : params.consumers) {
    check_account_name("consumers", consumer);
  }
  if (params.expires && *params.expires <= now) {
    throw_invalid("expires", "'expires' has passed already. Give a time in the future.");
  }
}

}  // namespace

Directory::Directory(std::vector<TokenRecord> tokens, const std::vector<UserRecord>& users) {
  for (TokenRecord& token : tokens) {
    const std::string id = token.info.id;
    ids_by_hash_.emplace(token.hash, id);
    tokens_.emplace(id, std::move(token));
  }
  for (const UserRecord& user : users) {
    users_.emplace(user.name, user.removed);
  }
}

const api::TokenInfo& Directory::authenticate(std::string_view secret, Instant now) const {
  const auto known = ids_by_hash_.find(support::sha256(secret));
  if (known == ids_by_hash_.end()) {
    throw Failure(Reason::unauthenticated,
                  "The broker does not know this token, which may have been revoked. Ask an "
                  "administrator for a new one.");
  }
  const api::TokenInfo& token = tokens_.at(known->second).info;
  if (has_expired(token, now)) {
    throw Failure(Reason::unauthenticated,
                  fmt::format("This token expired at {}. Ask an administrator for a new one.",
                              format_rfc3339(token.expires.value_or(now))));
  }
  return token;
}

const api::TokenInfo* Directory::find(const std::string& id, Instant now) const {
  const auto token = tokens_.find(id);
  return token == tokens_.end() || has_expired(token->second.info, now) ? nullptr
                                                                        : &token->second.info;
}

api::NewToken Directory::create(const api::TokenParams& params, Instant now, LedgerBatch& batch) {
  check_token_params(params, now);
  if (params.role != api::Role::site) {
    if (is_removed(params.name)) {
      throw Failure(Reason::conflict,
                    fmt::format("User {} was removed, and a name is not given out again. Choose "
                                "another.",
                                quote(params.name)));
    }
    if (users_.emplace(params.name, false).second) {
      batch.users.push_back({.name = params.name});
    }
  }
  api::NewToken made{.id = "t-" + support::random_text(token_id_length),
                     .token = "tutti_" + support::random_text(secret_length)};
  TokenRecord record{
      .info = {made.id, params.name, params.role, params.consumers, now, params.expires},
      .hash = support::sha256(made.token)};
  batch.tokens.push_back(record);
  ids_by_hash_.emplace(record.hash, made.id);
  tokens_.emplace(made.id, std::move(record));
  return made;
}

api::NewToken Directory::create_administrator(Instant now, LedgerBatch& batch) {
  std::string name = "admin";
  for (int number = 2; is_removed(name); ++number) {
    name = fmt::format("admin-{}", number);
  }
  return create({.name = name, .role = api::Role::admin}, now, batch);
}

std::vector<std::string> Directory::revoke(const api::RevokeParams& params, Instant now,
                                           LedgerBatch& batch) {
  if (params.id.has_value() == params.name.has_value()) {
    throw_invalid("id", "Give either the 'id' of one token, or a 'name' for all of theirs.");
  }
  const Choice chosen = [&](const api::TokenInfo& token) {
    return token.id == params.id || token.name == params.name;
  };
  keep_an_administrator(chosen, now);
  std::vector<std::string> revoked = erase_where(chosen, batch);
  if (revoked.empty()) {
    // Not repeated here, since it may be a secret that was given by mistake.
    throw Failure(Reason::not_found,
                  fmt::format("No token has that {}. `tutti token list` shows them all.",
                              params.id ? "id" : "name"));
  }
  return revoked;
}

std::vector<std::string> Directory::remove_user(const std::string& name, Instant now,
                                                LedgerBatch& batch) {
  const auto user = users_.find(name);
  if (user == users_.end()) {
    throw Failure(Reason::not_found,
                  fmt::format("There is no user {}. `tutti users` shows them all.", quote(name)));
  }
  const Choice theirs = [&](const api::TokenInfo& token) {
    return token.name == name && token.role != api::Role::site;
  };
  keep_an_administrator(theirs, now);
  user->second = true;
  batch.users.push_back({.name = name, .removed = true});
  return erase_where(theirs, batch);
}

std::vector<std::string> Directory::revoke_site(const std::string& name, LedgerBatch& batch) {
  return erase_where(
      [&](const auto& token) { return token.name == name && token.role == api::Role::site; },
      batch);
}

void Directory::forget_expired(Instant now, LedgerBatch& batch) {
  erase_where([&](const auto& token) { return has_expired(token, now); }, batch);
}

bool Directory::has_administrator(Instant now) const {
  return std::ranges::count(tokens(now), api::Role::admin, &api::TokenInfo::role) > 0;
}

std::optional<Instant> Directory::next_expiry(Instant now) const {
  std::optional<Instant> next;
  for (const auto& [id, token] : tokens_) {
    if (token.info.expires > now && (!next || token.info.expires < next)) {
      next = token.info.expires;
    }
  }
  return next;
}

std::vector<api::TokenInfo> Directory::tokens(Instant now) const {
  std::vector<api::TokenInfo> good;
  for (const auto& [id, token] : tokens_) {
    if (!has_expired(token.info, now)) {
      good.push_back(token.info);
    }
  }
  std::ranges::sort(good, {}, [](const api::TokenInfo& token) {
    return std::tie(token.name, token.created, token.id);
  });
  return good;
}

std::vector<api::UserEntry> Directory::users(Instant now) const {
  std::map<std::string, api::UserEntry> by_name;
  for (const api::TokenInfo& token : tokens(now)) {
    if (token.role == api::Role::site) {
      continue;
    }
    api::UserEntry& user = by_name[token.name];
    ++user.tokens;
    user.admin = user.admin || token.role == api::Role::admin;
    for (const std::string& consumer : token.consumers) {
      if (std::ranges::count(user.consumers, consumer) == 0) {
        user.consumers.push_back(consumer);
      }
    }
  }
  std::vector<api::UserEntry> entries;
  for (const auto& [name, removed] : users_) {
    api::UserEntry& user = entries.emplace_back(std::move(by_name[name]));
    user.name = name;
    user.removed = removed;
  }
  return entries;
}

bool Directory::is_removed(const std::string& name) const {
  const auto user = users_.find(name);
  return user != users_.end() && user->second;
}

std::vector<std::string> Directory::ids_where(const Choice& chosen) const {
  std::vector<std::string> ids;
  for (const auto& [id, token] : tokens_) {
    if (chosen(token.info)) {
      ids.push_back(id);
    }
  }
  return ids;
}

std::vector<std::string> Directory::erase_where(const Choice& chosen, LedgerBatch& batch) {
  std::vector<std::string> ids = ids_where(chosen);
  for (const std::string& id : ids) {
    ids_by_hash_.erase(tokens_.at(id).hash);
    tokens_.erase(id);
    batch.revoked.push_back(id);
  }
  return ids;
}

void Directory::keep_an_administrator(const Choice& doomed, Instant now) const {
  const Choice survives = [&](const api::TokenInfo& token) {
    return token.role == api::Role::admin && !has_expired(token, now) && !doomed(token);
  };
  if (ids_where(survives).empty()) {
    throw Failure(Reason::conflict,
                  "That would leave no administrator. Create another administrator's token first.");
  }
}

}  // namespace tutti::brokers
