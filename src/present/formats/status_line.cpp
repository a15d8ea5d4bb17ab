#include "present/formats/status_line.h"

#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "present/formats/text_writer.h"

namespace fulcrum::present {
namespace {

// Not from the background, and not over an editor or a password prompt.
bool may_draw() {
    termios mode = {};
    const char* terminal = std::getenv("TERM");
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && tcgetattr(STDERR_FILENO, &mode) == 0 &&
           (mode.c_lflag & (ICANON | ECHO)) == (ICANON | ECHO) &&
           (terminal == nullptr || std::string_view(terminal) != "dumb");
}

bool draw(const std::string& text, size_t width) {
    const size_t columns = Screen::of(STDERR_FILENO).width;
    if (!may_draw() || columns <= width) return false;
    const std::string codes = fmt::format("\0337\033[{}G{:>{}}\0338", columns - width, text, width);
    return write(STDERR_FILENO, codes.data(), codes.size()) > 0;
}

}  // namespace

StatusLine::StatusLine() : next_draw_(read_clock() + second / 2) {}

StatusLine::~StatusLine() {
    if (drawn_ != 0) draw("", drawn_);
}

void StatusLine::show(const std::string& text) {
    const Nanos now = read_clock();
    if (now < next_draw_) return;
    next_draw_ = now + 100 * millisecond;
    const std::string line = "[fulcrum: " + printable(text) + "]";
    const size_t width = std::max(drawn_, line.size());
    if (draw(line, width)) drawn_ = width;
}

}  // namespace fulcrum::present
