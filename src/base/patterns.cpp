#include "base/patterns.h"

#include <pcre2.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>

#include "base/failure.h"
#include "base/short_name.h"

namespace fulcrum {

namespace {

// PCRE2 has meanings of its own for most escaped letters, and for a repeat that follows another, as in `c++`.
std::string in_pcre_syntax(std::string_view text) {
    constexpr std::string_view shared_escapes = "bBcdDfnrsStuwWx";
    std::string result;
    bool is_in_class = false;
    bool follows_repeat = false;
    bool may_be_lazy = false;
    for (size_t i = 0; i < text.size(); ++i) {
        const char letter = text[i];
        const bool is_repeat = !is_in_class && (letter == '*' || letter == '+' || letter == '?');
        // Whether a repeat is lazy makes no difference to whether there is a match.
        const bool marks_lazy = may_be_lazy && letter == '?';
        may_be_lazy = is_repeat && !marks_lazy;
        if (marks_lazy) continue;
        if (letter == '\\' && i + 1 < text.size()) {
            const char escaped = text[++i];
            const bool is_plain = std::isalpha(static_cast<unsigned char>(escaped)) != 0 &&
                                  shared_escapes.find(escaped) == std::string_view::npos;
            result += escaped == 'v' ? "\v" : is_plain ? std::string{escaped} : std::string{letter, escaped};
        } else if (!is_in_class && text.substr(i).starts_with("[]")) {
            // PCRE2's own empty class fails even where it is repeated no times.
            result += R"([^\s\S])";
            ++i;
        } else if (is_repeat && follows_repeat) {
            if (result.back() != letter) result.back() = '*';
        } else {
            result += letter;
            is_in_class = letter == '[' || (is_in_class && letter != ']');
        }
        follows_repeat = is_repeat;
    }
    return result;
}

}  // namespace

class Patterns::Compiled {
public:
    Compiled(const std::string& option, const std::string& text) {
        constexpr uint32_t as_ecmascript =
            PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_DOLLAR_ENDONLY | PCRE2_NO_AUTO_CAPTURE;
        const std::string pattern = in_pcre_syntax(text);
        int error = 0;
        size_t offset = 0;
        code_.reset(pcre2_compile(bytes_of(pattern), pattern.size(), as_ecmascript, &error, &offset, nullptr));
        if (code_) {
            pcre2_pattern_info(code_.get(), PCRE2_INFO_SIZE, &size_);
            return;
        }
        std::array<char, 256> cause = {};
        pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(cause.data()), cause.size());
        if (error == PCRE2_ERROR_BAD_SUBPATTERN_REFERENCE)
            throw Failure("{} {} refers back to a group, which patterns cannot do. Write the text out.", option, text);
        throw Failure(
            "{} {} is not a regular expression ({}). Put a backslash before any of ( [ * + that is part of the name.",
            option, text, text.starts_with("*") ? "for any text, write .* and not *" : cause.data());
    }

    // The matcher that never backtracks, so no pattern can hold the program up.
    bool is_found_in(std::string_view text) const {
        static thread_local const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
            pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
        static thread_local std::vector<int> workspace;
        workspace.resize(std::max(workspace.size(), 1000 + 64 * size_));
        return pcre2_dfa_match(code_.get(), bytes_of(text), text.size(), 0, PCRE2_DFA_SHORTEST, match.get(), nullptr,
                               workspace.data(), workspace.size()) >= 0;
    }

private:
    static PCRE2_SPTR bytes_of(std::string_view text) {
        return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
    }

    std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code_ = {nullptr, pcre2_code_free};
    size_t size_ = 0;
};

Patterns::Patterns(const std::string& option, const std::vector<std::string>& texts) : has_matched_(texts.size()) {
    for (const std::string& text : texts) {
        patterns_.push_back(std::make_shared<Compiled>(option, text));
        names_.push_back(fmt::format("{} {}", option, text));
    }
}

bool Patterns::matches(size_t index, std::string_view text) const {
    const auto has = [&](std::string_view part) { return patterns_[index]->is_found_in(part); };
    const bool found =
        has(text) || (text.find(between_twins) != std::string_view::npos && std::ranges::any_of(twins_in(text), has));
    if (found) std::atomic_ref<char>{has_matched_[index]}.store(1);
    return found;
}

bool Patterns::any_matches(std::string_view text) const {
    bool any = false;
    for (size_t i = 0; i < size(); ++i) {
        if (!any || std::atomic_ref(has_matched_[i]) == 0) any = matches(i, text) || any;
    }
    return any;
}

std::vector<std::string> Patterns::unmatched() const {
    std::vector<std::string> names;
    for (size_t i = 0; i < size(); ++i) {
        if (std::atomic_ref(has_matched_[i]) == 0) names.push_back(names_[i]);
    }
    return names;
}

std::string quoted_pattern(std::string_view text) {
    constexpr std::string_view special = R"(.^$|()[]{}*+?\)";
    std::string pattern;
    for (const char letter : text) {
        if (special.find(letter) != std::string_view::npos) pattern += '\\';
        pattern += letter;
    }
    return pattern;
}

}  // namespace fulcrum
