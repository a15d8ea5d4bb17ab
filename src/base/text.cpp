#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/failure.h"
#include "base/files.h"

namespace fulcrum {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i < row.size(); ++i) {
            const size_t by_change = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = std::exchange(row[i], std::min({by_change, row[i] + 1, row[i - 1] + 1}));
        }
    }
    return row.back();
}

}  // namespace

std::vector<std::string_view> lines_of(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find_first_of("\r\n")));
        text.remove_prefix(lines.back().size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    }
    return lines;
}

std::string_view stripped(std::string_view text) {
    constexpr std::string_view spaces = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string lower_case(std::string_view text) {
    std::string lowered(text);
    for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lowered;
}

std::string upper_case(std::string_view text) {
    std::string raised(text);
    for (char& letter : raised) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    return raised;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (size_t at = 0; (at = text.find(from)) != std::string_view::npos; text.remove_prefix(at + from.size()))
        result.append(text.substr(0, at)).append(to);
    return result.append(text);
}

Words split(std::string_view text, std::string_view separators) {
    Words parts;
    while (!text.empty()) {
        const std::string_view part = text.substr(0, text.find_first_of(separators));
        if (!stripped(part).empty()) parts.emplace_back(stripped(part));
        text.remove_prefix(std::min(part.size() + 1, text.size()));
    }
    return parts;
}

std::optional<double> number_in(std::string_view text) {
    text = stripped(text);
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<bool> truth_in(std::string_view text) {
    const std::string word = lower_case(stripped(text));
    if (word == "on" || word == "true" || word == "yes" || word == "y" || word == "t" || word == "1") return true;
    if (word == "off" || word == "false" || word == "no" || word == "n" || word == "f" || word == "0") return false;
    return std::nullopt;
}

std::optional<std::string> variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::string nearest(std::string_view name, const Words& candidates) {
    constexpr size_t longest = 100;
    return std::ranges::min(candidates, {},
                            [&](const std::string& one) { return edit_distance(name.substr(0, longest), one); });
}

std::string read_text(const std::string& path, size_t most) {
    const Descriptor file = open_regular_file(path);
    if (!file && errno == ESPIPE) throw Failure("{} is a pipe or a device. Save it to a file first.", path);
    if (file && lseek(file.get(), 0, SEEK_END) > static_cast<off_t>(most))
        throw Failure("{} is over the limit of {} KiB for such a file. Shorten it, or name another.", path, most >> 10);
    std::optional<std::string> text = read_whole(file);
    if (!text) throw Failure("cannot read {}: {}.", path, error_text());
    if (text->find('\0') != std::string::npos) throw Failure("{} is not UTF-8 text. Save it as UTF-8.", path);
    return std::move(*text);
}

}  // namespace fulcrum
