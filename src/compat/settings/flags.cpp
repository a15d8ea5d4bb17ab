#include "compat/settings/flags.h"

#include <algorithm>

#include "base/failure.h"
#include "compat/settings/catalogue.h"

namespace fulcrum::compat {
namespace {

const Flag* flag_spelt(const std::string& word, std::span<const Flag> known) {
    const auto found = std::ranges::find_if(
        known, [&](const Flag& flag) { return std::ranges::count(split(flag.spellings, " "), word) != 0; });
    return found != known.end() ? &*found : nullptr;
}

// -PTD as its three flags, and -v2 as a flag and its value.
std::vector<GivenFlag> unbundled(const std::string& word, std::span<const Flag> known) {
    if (const Flag* flag = flag_spelt(word, known); flag != nullptr || word.starts_with("--")) return {{flag, word}};
    std::vector<GivenFlag> parts;
    for (size_t i = 1; i < word.size(); ++i) {
        if (i > 1 && number_in(word.substr(i))) {
            parts.back().values = {word.substr(i)};
            return parts;
        }
        const std::string letter = {'-', word[i]};
        parts.push_back({flag_spelt(letter, known), letter});
        if (parts.back().flag == nullptr) return {{nullptr, word}};
    }
    return parts;
}

}  // namespace

std::vector<GivenFlag> parse_flags(const Words& words, std::span<const Flag> known) {
    std::vector<GivenFlag> flags;
    for (const std::string& word : words) {
        if (word.size() > 1 && word[0] == '-' && !number_in(word)) {
            const size_t equals = word.find('=', 2);
            std::ranges::move(unbundled(word.substr(0, equals), known), std::back_inserter(flags));
            if (equals != std::string::npos) flags.back().values.push_back(word.substr(equals + 1));
        } else if (flags.empty()) {
            throw Failure("{} follows no flag. See --help.", word);
        } else {
            flags.back().values.push_back(word);
        }
    }
    return flags;
}

void offer_flags(const std::vector<GivenFlag>& flags, Settings& settings, Repeats counts) {
    std::map<std::string, GivenFlag> by_name;
    std::map<std::string, Words> singles;
    for (const GivenFlag& given : flags) {
        Words names = given.flag != nullptr ? split(given.flag->settings, " ") : Words();
        if (names.empty())
            names = {given.flag != nullptr ? split(given.flag->spellings, " ").back() : setting_name(given.typed)};
        for (const std::string& name : names) {
            const auto [entry, added] = by_name.try_emplace(name, given);
            Words& values = entry->second.values;
            if (!added && entry->second.flag == given.flag) {
                Words& single = singles.try_emplace(name, values).first->second;
                if (single.empty() || counts == Repeats::last) single = given.values;
                std::ranges::copy(given.values, std::back_inserter(values));
            } else if (!added && names.size() == 1) {
                // The narrower flag wins, as --trace-wait does over --wait.
                entry->second = given;
                singles.erase(name);
            }
        }
    }
    for (const auto& [name, given] : by_name) {
        singles.contains(name) ? settings.offer_repeated(name, given.values, singles.at(name), given.typed)
                               : settings.offer(name, given.values, given.typed);
    }
}

std::string describe_flags(std::span<const Flag> known) {
    std::string text;
    for (const Flag& flag : known)
        text += "  " +
                std::string(stripped(fmt::format("{:32} {}", replaced(flag.spellings, " ", ", "), flag.settings))) +
                "\n";
    return text;
}

}  // namespace fulcrum::compat
