#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <system_error>

namespace fulcrum {

// An error for the user: it names the cause and, where there is one, the fix.
class Failure : public std::runtime_error {
public:
    template <class... Arguments>
    explicit Failure(fmt::format_string<Arguments...> format, Arguments&&... arguments)
        : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

inline std::string error_text(int number = errno) { return std::generic_category().message(number); }

}  // namespace fulcrum
