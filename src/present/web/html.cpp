#include "present/web/html.h"

#include <fmt/core.h>
#include <resolv.h>

#include "base/gzip.h"
#include "present/web/pages.h"

// From web/, by way of assets.S.
extern "C" const char fulcrum_page_script[];
extern "C" const char fulcrum_page_style[];

namespace fulcrum::present {
namespace {

// Without a "<", nothing inside a script element can end it or open a comment.
std::string inert(const Json& value) {
    std::string text;
    for (const char letter : dump(value)) letter == '<' ? text += "\\u003c" : text += letter;
    return text;
}

std::string base64(const std::string& bytes) {
    std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
    text.resize(b64_ntop(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), text.data(), text.size()));
    return text;
}

}  // namespace

bool is_page(const std::string& path) {
    std::string start(1024, '\0');
    return read(open_regular_file(path).get(), start.data(), start.size()) > 0 &&
           start.find("<title>fulcrum</title>") != std::string::npos;
}

void Detail::add(uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes_.push_back(static_cast<char>(number | 0x80));
    bytes_.push_back(static_cast<char>(number));
}

void write_html(const Json& summary, const Detail& detail, Output& output) {
    std::string packed;
    Gzip().add(detail.bytes(), packed, true);
    output.write(fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>fulcrum</title>
<style>{}</style>
</head>
<body>
<noscript>This profile needs JavaScript. It loads nothing from the network.</noscript>
<script type="application/json" id="summary">{}</script>
<script>{}</script>
<script type="text/plain" id="detail">)",
                             fulcrum_page_style, inert(summary), fulcrum_page_script));
    output.write(base64(packed));
    output.write("</script>\n</body>\n</html>\n");
}

}  // namespace fulcrum::present
