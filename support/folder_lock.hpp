#pragma once

#include <filesystem>
#include <stdexcept>

#include "support/files.hpp"

namespace tutti::support {

/// The text names the folder and the process that has it.
class FolderInUse : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Keeps every other process out of a state folder. The kernel lets go however this one ends.
class FolderLock {
 public:
  /// Makes the folder if it is missing. Throws `FolderInUse`, or else `std::system_error`.
  explicit FolderLock(const std::filesystem::path& folder);

 private:
  Descriptor file_;
};

}  // namespace tutti::support
