#pragma once

#include <CLI/CLI.hpp>
#include <fmt/core.h>

namespace fulcrum::cli {

// CLI11's own ranges let "nan" through and print their bounds with six decimals.
inline CLI::Validator number_between(double least, double most, const std::string& unit) {
    return {[=](const std::string& text) {
                double value = 0;
                if (CLI::detail::lexical_cast(text, value) && value >= least && value <= most) return std::string();
                return fmt::format("{} is not a number from {} to {}, in {}", text, least, most, unit);
            },
            ""};
}

inline CLI::Validator whole_number_between(int least, int most, const std::string& unit) {
    const auto is_whole = [](const std::string& text) {
        return text.find('.') == std::string::npos ? "" : text + " is not a whole number";
    };
    return number_between(least, most, unit) & CLI::Validator(is_whole, "");
}

inline CLI::Option* declare_pid(CLI::App& command, int& pid, const char* purpose) {
    return command.add_option("--pid", pid, purpose)
        ->type_name("PID")
        ->check(whole_number_between(1, INT32_MAX, "process ids"));
}

}  // namespace fulcrum::cli
