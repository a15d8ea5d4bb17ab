#include "compat/settings/placeholders.h"

#include <fmt/format.h>
#include <md5.h>

#include <climits>
#include <filesystem>
#include <regex>

#include "base/failure.h"
#include "base/files.h"
#include "compat/settings/catalogue.h"

namespace fulcrum::compat {
namespace {

std::string as_one_name(std::string_view word) {
    std::string name = replaced(stripped(word), "/", "_");
    name.erase(0, name.find_first_not_of('.'));
    return name.erase(0, name.find_first_not_of('_'));
}

std::string md5_of(const std::string& text) {
    std::array<char, MD5_DIGEST_STRING_LENGTH> digest = {};
    return MD5Data(reinterpret_cast<const uint8_t*>(text.data()), text.size(), digest.data());
}

size_t count_siblings() { return split(read_line(fmt::format("/proc/{0}/task/{0}/children", getppid())), " ").size(); }

}  // namespace

std::string tag_of(const std::string& program) {
    std::filesystem::path name = file_name(program);
    return name.extension() == ".py" || name.extension() == ".exe" ? name.stem() : name;
}

Placeholders::Placeholders(const Words& command, const std::string& tag, const std::optional<collect::RankPlace>& rank,
                           const std::string& launch_time) {
    Words parts;
    for (const std::string& word : command) parts.push_back(as_one_name(word));
    const std::string arguments =
        parts.empty() ? "" : fmt::format("{}", fmt::join(parts.begin() + 1, parts.end(), "_"));
    std::map<std::string, std::string> hashed = {{"tag", tag},
                                                 {"argv", fmt::format("{}", fmt::join(parts, "_"))},
                                                 {"args", arguments},
                                                 {"argt", tag + arguments}};
    for (size_t i = 0; i < parts.size(); ++i) hashed[fmt::format("arg{}", i)] = parts[i];
    values_ = {{"pid", std::to_string(getpid())},
               {"ppid", std::to_string(getppid())},
               {"pgid", std::to_string(getpgrp())},
               {"psid", std::to_string(getsid(0))},
               {"psize", std::to_string(count_siblings())},
               {"job", variable("SLURM_JOB_ID").value_or("0")},
               {"rank", rank ? std::to_string(rank->record.rank) : variable("SLURM_PROCID").value_or("0")},
               {"size", std::to_string(rank ? rank->record.ranks : 1)},
               {"nid", rank ? std::to_string(rank->record.rank) : std::to_string(getpid())},
               {"launch_time", launch_time}};
    for (const auto& [key, value] : hashed) values_.insert({{key, value}, {key + "_hash", md5_of(value)}});
}

std::string Placeholders::fill(const std::string& text, Settings& settings) const {
    static const std::map<std::string, std::string> letters = {
        {"m", "argt_hash"}, {"p", "pid"}, {"j", "job"}, {"r", "rank"}, {"s", "size"}};
    static const std::regex named(R"(%(env|cfg)\{(\w+)\}%|\$(env|cfg)\{(\w+)\})");
    static const std::regex absent_argument(R"(%arg\d+(_hash)?%[-/_]*)");
    if (text.size() > PATH_MAX) throw Failure("{:.40}... is longer than a path may be.", text);
    std::string filled;
    for (size_t at = 0; at < text.size();) {
        const std::string rest = text.substr(at);
        const size_t closing = rest[0] == '%' ? rest.find('%', 1) : std::string::npos;
        const auto known = closing != std::string::npos ? values_.find(rest.substr(1, closing - 1)) : values_.end();
        std::smatch match;
        if (known != values_.end()) {
            filled += known->second;
            at += closing + 1;
        } else if (std::regex_search(rest, match, named, std::regex_constants::match_continuous)) {
            const std::string name = match.str(2) + match.str(4);
            filled += match.str(1) + match.str(3) == "env" ? variable(name).value_or("")
                                                           : replaced(settings.text(setting_name(name)), ",", "-");
            at += match.length();
        } else if (std::regex_search(rest, match, absent_argument, std::regex_constants::match_continuous)) {
            at += match.length();
        } else if (rest[0] == '%' && letters.contains(rest.substr(1, 1))) {
            filled += values_.at(letters.at(rest.substr(1, 1)));
            at += 2;
        } else {
            filled += text[at++];
        }
    }
    return filled;
}

}  // namespace fulcrum::compat
