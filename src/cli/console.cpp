#include "cli/console.h"

#include <iostream>

#include "base/failure.h"
#include "cli/request.h"
#include "present/formats/text_writer.h"

namespace fulcrum::cli {

void say(const std::string& text) {
    present::TextWriter out(present::Screen::of(STDERR_FILENO));
    out.paragraph("fulcrum: ", text);
    std::cerr << out.text();
}

int print(const std::string& text) {
    if (std::cout << text << std::flush) return 0;
    say("cannot write to standard output: " + error_text() + ".");
    return failed;
}

}  // namespace fulcrum::cli
