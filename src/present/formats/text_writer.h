// Text laid out for where it is going: fitted and coloured on a terminal, whole and plain anywhere else.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"

namespace fulcrum::present {

struct Screen {
    size_t width = 0;  // 0 when it is not a terminal.
    bool colour = false;
    bool unicode = false;

    static Screen of(int descriptor);
};

struct TextColumn {
    std::string title;
    // Numbers are aligned right and never cut. Text gives way to the terminal's width.
    bool is_number = false;
    // Left out where the text would otherwise be cut too short.
    bool is_spare = false;
    // The last may go on in further lines, in place of being cut.
    bool wraps = false;
};

// Everything that comes from the profiled program passes through here, so none of it can steer the terminal.
class TextWriter {
public:
    explicit TextWriter(Screen screen) : screen_(screen) {}

    const Screen& screen() const { return screen_; }
    const std::string& text() const { return text_; }

    void heading(std::string_view title);
    // Wrapped at the terminal's edge, with later lines indented to match `lead`.
    void paragraph(std::string_view lead, std::string_view words);
    // Cut at the terminal's edge.
    void line(std::string_view words = "");
    void table(std::vector<TextColumn> columns, std::vector<Words> rows);

private:
    void styled(std::string_view words, std::string_view style);

    Screen screen_;
    std::string text_;
};

// With control characters and bytes that are not UTF-8 replaced.
std::string printable(std::string_view text);

}  // namespace fulcrum::present
