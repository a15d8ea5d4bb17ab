#include "present/formats/text_writer.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <numeric>
#include <sstream>

#include "base/text.h"
#include "wire/basics.h"

namespace fulcrum::present {
namespace {

constexpr std::string_view bold = "\033[1m";
constexpr std::string_view faint = "\033[2m";
constexpr size_t column_gap = 2;

// Calls `take(bytes, columns)` for each character. What cannot be shown has columns below zero.
template <class Take>
void for_each_character(std::string_view text, Take take) {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t before = uselocale(utf8);
    while (!text.empty()) {
        wchar_t character = 0;
        std::mbstate_t state = {};
        const size_t size = std::mbrtowc(&character, text.data(), text.size(), &state);
        const bool valid = size != 0 && size <= text.size();
        take(text.substr(0, valid ? size : 1), valid ? wcwidth(character) : -1);
        text.remove_prefix(valid ? size : 1);
    }
    uselocale(before);
}

size_t width_of(std::string_view text) {
    size_t width = 0;
    for_each_character(text, [&](std::string_view, int columns) { width += columns; });
    return width;
}

std::string cut(const std::string& text, size_t width) {
    constexpr std::string_view mark = "..";
    if (width_of(text) <= width) return text;
    // A place is of no use without its line.
    const size_t colon = text.find_last_not_of("0123456789)");
    const std::string line =
        colon != std::string::npos && text[colon] == ':' && text.size() - colon + 6 < width ? text.substr(colon) : "";
    std::string kept;
    size_t used = mark.size() + line.size();
    for_each_character(text, [&](std::string_view bytes, int columns) {
        if ((used += columns) <= width) kept += bytes;
    });
    return kept.append(mark).append(line);
}

void drop_spare_columns(std::vector<TextColumn>& columns, std::vector<Words>& rows, std::vector<size_t>& widths,
                        size_t available) {
    constexpr size_t legible = 26;
    for (;;) {
        size_t wanted = 0;
        for (const size_t width : widths) wanted += column_gap + std::min(width, legible);
        const auto spare = std::ranges::find(columns, true, &TextColumn::is_spare);
        if (wanted <= available || spare == columns.end()) return;
        const ptrdiff_t index = spare - columns.begin();
        for (Words& row : rows) row.erase(row.begin() + index);
        widths.erase(widths.begin() + index);
        columns.erase(spare);
    }
}

// Takes from the widest text column until the table fits.
void fit(std::vector<size_t>& widths, const std::vector<TextColumn>& columns, size_t available) {
    constexpr size_t narrowest = 6;
    for (size_t total = std::accumulate(widths.begin(), widths.end(), column_gap * widths.size()); total > available;
         --total) {
        size_t* widest = nullptr;
        for (size_t i = 0; i < widths.size(); ++i) {
            if (!columns[i].is_number && (widest == nullptr || widths[i] >= *widest)) widest = &widths[i];
        }
        if (widest == nullptr || *widest <= narrowest) return;
        --*widest;
    }
}

}  // namespace

Screen Screen::of(int descriptor) {
    if (isatty(descriptor) == 0) return {};
    winsize size = {};
    ioctl(descriptor, TIOCGWINSZ, &size);
    std::string locale = variable("LC_ALL").value_or("");
    if (locale.empty()) locale = variable("LC_CTYPE").value_or("");
    if (locale.empty()) locale = variable("LANG").value_or("");
    return {size.ws_col != 0 ? size.ws_col : size_t{80},
            variable("NO_COLOR").value_or("").empty() && variable("TERM").value_or("") != "dumb",
            locale.ends_with("UTF-8") || locale.ends_with("utf8")};
}

std::string printable(std::string_view text) {
    std::string shown;
    for_each_character(text, [&](std::string_view bytes, int columns) {
        shown += columns >= 0 ? bytes : bytes == "\t" ? " " : "?";
    });
    return shown;
}

void TextWriter::styled(std::string_view words, std::string_view style) {
    std::string shown = printable(words);
    shown.erase(shown.find_last_not_of(' ') + 1);
    if (screen_.width != 0) shown = cut(shown, screen_.width);
    text_ += screen_.colour && !style.empty() ? fmt::format("{}{}\033[0m\n", style, shown) : shown + "\n";
}

void TextWriter::line(std::string_view words) { styled(words, ""); }

void TextWriter::heading(std::string_view title) {
    if (!text_.empty()) line();
    styled(title, bold);
}

void TextWriter::paragraph(std::string_view lead, std::string_view words) {
    std::string current(lead);
    bool fresh = true;
    std::istringstream in(printable(words));
    for (std::string word; std::getline(in, word, ' '); fresh = false) {
        if (!fresh && screen_.width != 0 && width_of(current) + 1 + width_of(word) > screen_.width) {
            text_ += std::exchange(current, std::string(width_of(lead), ' ')) + "\n";
        } else if (!fresh) {
            current += ' ';
        }
        current += word;
    }
    text_ += current + "\n";
}

void TextWriter::table(std::vector<TextColumn> columns, std::vector<Words> rows) {
    Words titles;
    for (const TextColumn& column : columns) titles.push_back(column.title);
    rows.insert(rows.begin(), titles);
    std::vector<size_t> widths(columns.size());
    for (Words& row : rows) {
        row.resize(columns.size());
        for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i] = printable(row[i])));
    }
    if (screen_.width != 0) drop_spare_columns(columns, rows, widths, screen_.width);
    // Away from a terminal nothing is cut, but one huge name does not push every other row's last columns away.
    constexpr size_t widest_plain = 60;
    if (screen_.width != 0) fit(widths, columns, screen_.width);
    for (size_t& width : widths) width = screen_.width != 0 ? width : std::min(width, widest_plain);
    for (const Words& row : rows) {
        std::string joined;
        size_t last_column = 0;
        for (size_t i = 0; i < row.size(); ++i) {
            const std::string cell = screen_.width != 0 ? cut(row[i], widths[i]) : row[i];
            const std::string padding(saturating_sub(widths[i], width_of(cell)), ' ');
            last_column = joined.size() + column_gap;
            joined.append(column_gap, ' ').append(columns[i].is_number ? padding + cell : cell + padding);
        }
        if (columns.back().wraps && &row != rows.data()) {
            paragraph(joined.substr(0, last_column), row.back());
            continue;
        }
        if (joined.find_first_not_of(' ') != std::string::npos) styled(joined, &row == rows.data() ? faint : "");
    }
}

}  // namespace fulcrum::present
