#include "present/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"

namespace fulcrum::present {

std::string short_name(const std::string& name) {
    constexpr size_t short_enough = 48;
    if (name.size() <= short_enough) return name;
    std::string kept;
    int depth = 0;
    for (size_t i = 0; i < name.size(); ++i) {
        // Rust writes <Type as Trait>::method, and C++ has operator< and its kin.
        const bool follows_name =
            !kept.empty() && kept.back() != ':' && kept.back() != '<' && !kept.ends_with("operator");
        if (name[i] == '<' && (depth != 0 || follows_name)) {
            if (depth++ == 0) kept += "<..>";
        } else if (depth == 0) {
            kept += name[i];
        } else if (name[i] == '>' && name[i - 1] != '-') {
            --depth;
        }
    }
    return depth == 0 ? kept : name;
}

std::string format_time(Nanos time) {
    if (time == 0) return "-";
    if (time >= second) return fmt::format("{:.2f} s", to_seconds(time));
    return fmt::format("{:.{}f} ms", to_seconds(time) * 1000, time < 10 * millisecond ? 1 : 0);
}

std::string format_share(Nanos part, Nanos whole) {
    return part == 0 || whole == 0 ? "-" : fmt::format("{:.1f}%", 100 * to_seconds(part) / to_seconds(whole));
}

std::string format_place(const std::string& file, uint32_t line) {
    return file.empty() || line == 0 ? file_name(file) : fmt::format("{}:{}", file_name(file), line);
}

std::string trimmed(const std::string& source) {
    return source.substr(std::min(source.find_first_not_of(" \t"), source.size()));
}

std::string format_command(const std::vector<std::string>& words) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter >= 0x80 ||
               std::string_view("_-+=.,/:@%").find(static_cast<char>(letter)) != std::string_view::npos;
    };
    std::string command;
    for (const std::string& word : words) {
        if (!command.empty()) command += ' ';
        if (!word.empty() && std::ranges::all_of(word, is_plain)) {
            command += word;
            continue;
        }
        command += '\'';
        for (const char letter : word) command += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
        command += '\'';
    }
    return command;
}

}  // namespace fulcrum::present
