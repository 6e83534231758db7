#include "actors/broker/pages.hpp"

#include <map>
#include <string>
#include <string_view>

namespace tutti::actors::broker {
namespace {

/// Nothing inline, nothing from elsewhere, and no string may become markup.
constexpr const char* page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

}  // namespace

std::optional<transport::HttpResponse> page_for(const transport::HttpRequest& request) {
  static const std::map<std::string_view, std::string_view> files{
#include <web_files.inc>
  };
  static const std::map<std::string_view, std::string> types{{".css", "text/css"},
                                                             {".html", "text/html"},
                                                             {".js", "text/javascript"},
                                                             {".svg", "image/svg+xml"}};
  const auto file = files.find(request.path == "/" ? "/index.html" : request.path);
  if (file == files.end()) {
    return std::nullopt;
  }
  const auto& [name, content] = *file;
  return transport::HttpResponse{
      .content_type = types.at(name.substr(name.rfind('.'))) + "; charset=utf-8",
      .body = std::string(content),
      .headers = {{"Content-Security-Policy", page_policy},
                  {"X-Content-Type-Options", "nosniff"},
                  {"Referrer-Policy", "no-referrer"},
                  {"Cache-Control", "no-cache"}}};
}

}  // namespace tutti::actors::broker
