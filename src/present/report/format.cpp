#include "present/report/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/files.h"
#include "present/formats/json.h"

namespace fulcrum::present {

std::string format_thread(const analysis::Thread& thread) { return fmt::format("{} ({})", thread.tid, thread.name); }

std::string format_title(const std::string& title, size_t rows, size_t shown) {
    return rows > shown ? fmt::format("{}, {} of {}", title, shown, rows) : title;
}

const char* name_of(wire::OperationKind kind) {
    switch (kind) {
        case wire::OperationKind::mutex: return "mutex";
        case wire::OperationKind::read_lock:
        case wire::OperationKind::write_lock: return "rwlock";
        case wire::OperationKind::spin_lock: return "spinlock";
        case wire::OperationKind::condition: return "condition";
        case wire::OperationKind::semaphore: return "semaphore";
        case wire::OperationKind::barrier: return "barrier";
        case wire::OperationKind::futex: return "futex";
        case wire::OperationKind::join: return "join";
        case wire::OperationKind::file_read: return "read";
        case wire::OperationKind::file_write: return "write";
        default: return "other";
    }
}

Link home_of(const analysis::Function& function) {
    return function.file.empty() ? Link{function.module} : link_to(function.file, function.line);
}

Link link_to(const std::string& file, uint32_t line) { return {format_place(file, line), file, line}; }

Link link_to(const analysis::CodePlace& place) { return {format_site(place), place.file, place.line}; }

Link link_to(const analysis::Site& site, size_t depth) {
    if (site.places.empty()) return {"an unknown place"};
    Link link = link_to(site.places[0]);
    for (size_t i = 1; i < std::min(site.places.size(), depth); ++i)
        link.text += " from " + format_site(site.places[i]);
    return link;
}

analysis::CodePlace place_of(const analysis::Function& function) {
    return {function.name, function.file, function.line};
}

std::vector<std::string> options_of(const analysis::Filter& filter) {
    std::vector<std::string> words;
    const auto add = [&](const char* option, const std::string& value) { words.insert(words.end(), {option, value}); };
    if (filter.from != 0) add("--from", fmt::format("{}", to_seconds(filter.from)));
    if (filter.to != UINT64_MAX) add("--to", fmt::format("{}", to_seconds(filter.to)));
    for (const std::string& thread : filter.threads) add("--thread", thread);
    for (const std::string& process : filter.processes) add("--process", process);
    for (const uint32_t rank : filter.ranks) add("--rank", std::to_string(rank));
    for (const std::string& pattern : filter.files) add("--file", pattern);
    for (const std::string& pattern : filter.excluded_files) add("--exclude-file", pattern);
    return words;
}

std::string format_filter(const analysis::Filter& filter) { return format_command(options_of(filter)); }

std::string as_utf8(std::string_view text) {
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
    return Json::parse(dump(text)).get<std::string>();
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

std::string format_brief_command(const std::vector<std::string>& words) {
    constexpr size_t widest = 70;
    if (words.empty()) return "";
    std::vector<std::string> brief = words;
    brief.front() = file_name(words.front());
    if (format_command(brief).size() <= widest) return format_command(brief);
    const auto endings = split(".c .cc .cpp .cxx .C .cu .hip .f .F .f90 .F90 .rs .go .java .s .S .py .sh .js .ts", " ");
    const auto is_source = [&](const std::string& word) {
        const std::string ending = word.substr(std::min(word.rfind('.'), word.size()));
        return !word.starts_with("-") && std::ranges::count(endings, ending) != 0;
    };
    auto subject = std::find_if(words.begin() + 1, words.end(), is_source);
    if (const auto output = std::ranges::find(words, "-o"); subject == words.end() && output != words.end())
        subject = output + 1;
    if (subject != words.end())
        return fmt::format("{} ... {}", format_command({brief.front()}), format_command({*subject}));
    while (brief.size() > 1 && format_command(brief).size() > widest) brief.pop_back();
    return format_command(brief) + " ...";
}

}  // namespace fulcrum::present
