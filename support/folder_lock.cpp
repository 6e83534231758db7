#include "support/folder_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

namespace tutti::support {

FolderLock::FolderLock(const std::filesystem::path& folder) {
  make_private_folder(folder);
  const std::filesystem::path path = folder / "lock";
  file_ = open_file(path, O_RDWR | O_CREAT);
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      throw_system_error("Cannot lock " + path.string());
    }
    const long holder = std::strtol(read_file(path).c_str(), nullptr, 10);
    throw FolderInUse(fmt::format(
        "The state folder {} is in use by {}. Stop that one, or choose another folder with "
        "--state.",
        folder.string(), holder > 0 ? fmt::format("process {}", holder) : "another process"));
  }
  // The process id only improves the message above, so a full disk need not stop us here.
  const std::string id = fmt::format("{:<10}\n", ::getpid());
  [[maybe_unused]] const ssize_t written = ::write(file_.get(), id.data(), id.size());
}

}  // namespace tutti::support
