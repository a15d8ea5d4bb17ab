#include "compat/settings/settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/failure.h"
#include "compat/settings/catalogue.h"

namespace fulcrum::compat {
namespace {

bool means_the_same(const Words& words, std::string_view usual) {
    const std::string text = words.empty() ? "true" : fmt::format("{}", fmt::join(words, " "));
    return lower_case(text) == lower_case(usual) || (truth_in(text) && truth_in(text) == truth_in(usual)) ||
           (number_in(text) && number_in(text) == number_in(usual));
}

// Only where a slip of the hand could explain it.
std::string hint_for(const std::string& name) {
    Words names;
    for (const KnownSetting& known : known_settings()) names.emplace_back(known.name);
    const std::string best = nearest(name, names);
    const size_t head = std::ranges::mismatch(name, best).in1 - name.begin();
    const size_t tail = std::mismatch(name.rbegin(), name.rend(), best.rbegin(), best.rend()).first - name.rbegin();
    return head + tail != 0 && head + tail + 2 >= std::max(name.size(), best.size())
               ? " The nearest name is " + best + "."
               : "";
}

}  // namespace

void Settings::offer(const std::string& name, Words words, const std::string& origin) {
    values_.try_emplace(name, Value{std::move(words), origin});
}

void Settings::offer_repeated(const std::string& name, Words all, Words single, const std::string& origin) {
    values_.try_emplace(name, Value{std::move(all), origin, false, std::move(single)});
}

Words Settings::peek(const std::string& name) const {
    if (has(name)) return values_.at(name).words;
    const KnownSetting* known = find_known(name);
    return known != nullptr ? split(known->usual, "") : Words();
}

Words Settings::words(const std::string& name) {
    if (has(name)) values_.at(name).was_read = true;
    return peek(name);
}

Words Settings::list(const std::string& name, std::string_view separators) {
    Words all;
    for (const std::string& word : words(name)) std::ranges::move(split(word, separators), std::back_inserter(all));
    return all;
}

Words Settings::first_words(const std::string& name, size_t most) {
    if (!has(name) || !values_.at(name).single || peek(name).size() <= most) return words(name);
    Value& value = values_.at(name);
    value.words.resize(most);
    value.has_lost_some = true;
    return words(name);
}

std::string Settings::text(const std::string& name) {
    if (has(name) && values_.at(name).single) {
        Value& value = values_.at(name);
        const auto is_taken = [&](const std::string& word) { return std::ranges::count(*value.single, word) != 0; };
        value.has_lost_some = value.has_lost_some || !std::ranges::all_of(value.words, is_taken);
        value.words = *value.single;
    }
    return fmt::format("{}", fmt::join(words(name), " "));
}

bool Settings::truth(const std::string& name) {
    if (words(name).empty()) return has(name);
    if (const std::optional<double> level = number_in(text(name))) return *level != 0;
    const std::optional<bool> value = truth_in(text(name));
    if (!value && !text(name).empty()) refuse(name, "on or off");
    return value.value_or(false);
}

double Settings::number(const std::string& name) {
    const std::optional<double> value = number_in(text(name));
    // The originals' way to say that it is not set.
    if (value == -1 && (name.ends_with("_DURATION") || name.ends_with("_DELAY") || name.ends_with("OVERFLOW_FREQ")))
        return 0;
    if (has(name) && (!value || *value < 0 || *value > 1e12)) refuse(name, "a number from 0 up");
    return value.value_or(0);
}

std::string Settings::choice(const std::string& name, const Words& choices) {
    std::string value = lower_case(text(name));
    if (has(name) && std::ranges::count(choices, value) == 0)
        refuse(name, fmt::format("one of {}", fmt::join(choices, ", ")));
    return value;
}

void Settings::refuse(const std::string& name, const std::string& wanted) {
    throw Failure("{} is \"{}\", and must be {}.", origin_of(name), text(name), wanted);
}

Words Settings::unread_origins() const {
    Words origins;
    for (const auto& [name, value] : values_) {
        if (!value.was_read && !value.origin.empty()) origins.push_back(value.origin);
    }
    return origins;
}

Words Settings::warnings() const {
    std::map<std::string, std::string> by_origin;
    for (const auto& [name, value] : values_) {
        const KnownSetting* known = find_known(name);
        if (value.has_lost_some)
            by_origin.try_emplace(value.origin,
                                  fmt::format(" was given several times. As in the original, only {} counts.",
                                              fmt::join(value.words, " ")));
        if (value.was_read || value.origin.empty() || (known != nullptr && means_the_same(value.words, known->usual)))
            continue;
        by_origin.try_emplace(value.origin,
                              known == nullptr ? " has no equivalent in fulcrum, and is ignored." + hint_for(name)
                              : known->is_fixed
                                  ? fmt::format(" has no equivalent in fulcrum, and is ignored: {}.", known->meaning)
                                  : " has no effect on this kind of run, and is ignored.");
    }
    Words all;
    for (const auto& [origin, rest] : by_origin) all.push_back(origin + rest);
    return all;
}

}  // namespace fulcrum::compat
