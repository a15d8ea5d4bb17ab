#include "binary/jit_code.h"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "binary/names.h"

namespace fulcrum::binary {
namespace {

std::optional<uint32_t> take_last_number(std::string_view& text) {
    const size_t colon = text.rfind(':');
    uint32_t number = 0;
    const char* end = text.data() + text.size();
    if (colon == std::string_view::npos || colon + 1 == text.size() ||
        std::from_chars(&text[colon + 1], end, number).ptr != end)
        return std::nullopt;
    text = text.substr(0, colon);
    return number;
}

// V8 writes "JS:*name /path/app.js:LINE:COLUMN", where the star is one of several marks for how far it is optimised.
// That of Node.js 18 writes no column.
std::optional<JitPlace> as_javascript(std::string_view name) {
    const std::string_view kind = name.substr(0, name.find(':'));
    const auto is_any = [&](std::initializer_list<std::string_view> kinds) {
        return kind != name && std::ranges::count(kinds, kind) != 0;
    };
    if (is_any({"Builtin", "BytecodeHandler"})) return JitPlace{std::string(name), built_in_file};
    if (!is_any({"JS", "LazyCompile", "Function", "InterpretedFunction", "Script", "Eval"})) return std::nullopt;
    name.remove_prefix(kind.size() + 1);
    // Code for one running loop.
    if (name.starts_with("o+") || name.starts_with("o*")) name.remove_prefix(1);
    name.remove_prefix(std::min(name.find_first_not_of("*~^+'"), name.size()));
    const uint32_t last = take_last_number(name).value_or(0);
    const uint32_t line = take_last_number(name).value_or(last);
    size_t gap = std::min({name.find(" /"), name.find(" file://"), name.find(" node:")});
    if (gap == std::string_view::npos) gap = name.rfind(' ');
    if (line == 0 || gap == std::string_view::npos) return std::nullopt;
    std::string_view file = name.substr(gap + 1);
    if (file.starts_with("file://")) file.remove_prefix(std::string_view("file://").size());
    return JitPlace{gap != 0 ? std::string(name.substr(0, gap)) : "(anonymous)", std::string(file), line, line};
}

}  // namespace

void JitCode::put(uint64_t start, Entry entry) {
    if (start + entry.size <= start) return;
    if (const auto next = entries_.lower_bound(start); next != entries_.begin()) {
        auto& [earlier, before] = *std::prev(next);
        before.size = std::min(before.size, start - earlier);
    }
    entries_.erase(entries_.lower_bound(start), entries_.lower_bound(start + entry.size));
    entries_.emplace(start, std::move(entry));
    ++version_;
}

void JitCode::add(uint64_t start, uint64_t size, std::string_view name, std::string file, std::vector<Line> lines) {
    JitPlace place = as_javascript(name).value_or(JitPlace{std::string(name), std::move(file)});
    place.function = within_limit(std::move(place.function));
    std::ranges::stable_sort(lines, {}, &Line::offset);
    put(start, {size, std::move(place), std::move(lines)});
}

void JitCode::move(uint64_t from, uint64_t to) {
    if (auto moved = entries_.extract(from)) put(to, std::move(moved.mapped()));
}

std::optional<JitPlace> JitCode::place_at(uint64_t address) const {
    auto after = entries_.upper_bound(address);
    if (after == entries_.begin()) return std::nullopt;
    const auto& [start, entry] = *--after;
    if (address - start >= entry.size) return std::nullopt;
    JitPlace place = entry.place;
    const auto next = std::ranges::upper_bound(entry.lines, address - start, {}, &Line::offset);
    if (next != entry.lines.begin()) place.line = std::prev(next)->number;
    return place;
}

Descriptor open_file_of_jit(const std::string& path) {
    struct stat status = {};
    const bool is_trusted =
        lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (geteuid() == 0 || status.st_uid == geteuid());
    return is_trusted ? open_regular_file(path) : Descriptor();
}

}  // namespace fulcrum::binary
