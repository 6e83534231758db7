#pragma once

#include <filesystem>
#include <memory>

#include "sites/store/records.hpp"

namespace tutti::sites {

/// A site's records in one SQLite file. Every call blocks, and belongs to one thread at a time.
/// Each throws `Failure` (storage) with the cause; a write that throws has changed nothing.
class SiteStore {
 public:
  /// Creates the file if need be. Refuses one that a newer Tutti wrote.
  explicit SiteStore(const std::filesystem::path& file);
  SiteStore(const SiteStore&) = delete;
  SiteStore& operator=(const SiteStore&) = delete;
  ~SiteStore();

  SiteSnapshot load();

  /// Returns once the write is synced.
  void write(const SiteWrite& write);

 private:
  struct Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace tutti::sites
