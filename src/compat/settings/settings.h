// All that a replaced command was told, and which of it has been acted on.
#pragma once

#include <map>

#include "base/text.h"

namespace fulcrum::compat {

// A name is that of a setting, without its prefix, or the long form of a flag that has no setting.
// To read a value is to act on it. The readers throw Failure for one of the wrong kind.
class Settings {
public:
    // The first offer stands. One with no origin is a command's own default.
    void offer(const std::string& name, Words words, const std::string& origin = "");
    // For a flag that was given several times. Whatever has room for only one value takes `single`.
    void offer_repeated(const std::string& name, Words all, Words single, const std::string& origin);

    bool has(const std::string& name) const { return values_.contains(name); }
    // Without acting on it.
    Words peek(const std::string& name) const;
    const std::string& origin_of(const std::string& name) const { return values_.at(name).origin; }

    Words words(const std::string& name);
    Words list(const std::string& name, std::string_view separators);
    // No more than `most` of a repeated flag's values.
    Words first_words(const std::string& name, size_t most);
    std::string text(const std::string& name);
    bool truth(const std::string& name);
    double number(const std::string& name);
    std::string choice(const std::string& name, const Words& choices);

    // One for each flag, variable or line that nothing has acted on.
    Words warnings() const;
    Words unread_origins() const;

private:
    struct Value {
        Words words;  // None for a flag that stood alone.
        std::string origin;
        bool was_read = false;
        std::optional<Words> single = {};
        bool has_lost_some = false;
    };

    [[noreturn]] void refuse(const std::string& name, const std::string& wanted);

    std::map<std::string, Value> values_;
};

}  // namespace fulcrum::compat
