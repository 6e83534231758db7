#include "protocol/names.hpp"

namespace tutti {

bool is_site_name(std::string_view name) {
  constexpr std::string_view alphabet =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  constexpr std::size_t longest = 64;
  return !name.empty() && name.size() <= longest &&
         name.find_first_not_of(alphabet) == std::string_view::npos && !name.starts_with('-') &&
         !name.starts_with('.');
}

}  // namespace tutti
