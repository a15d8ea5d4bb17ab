#include "cli/console.h"

#include <iostream>

#include "base/failure.h"
#include "cli/request.h"
#include "present/page.h"

namespace fulcrum::cli {

void say(const std::string& text) {
    present::Page page(present::Screen::of(STDERR_FILENO));
    page.paragraph("fulcrum: ", text);
    std::cerr << page.text();
}

int print(const std::string& text) {
    if (std::cout << text << std::flush) return 0;
    say("cannot write to standard output: " + error_text() + ".");
    return failed;
}

}  // namespace fulcrum::cli
