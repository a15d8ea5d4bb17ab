#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "support/needs.h"

namespace fulcrum::testing {

inline ::testing::AssertionResult mentions(const std::string& text, const std::string& wanted) {
    return ::testing::AssertionResult(text.find(wanted) != std::string::npos) << "looked for \"" << wanted << "\" in:\n"
                                                                              << text;
}

// The last number that a program printed.
inline double last_number(const std::string& output) {
    return std::stod(output.substr(output.find_last_of(" \n", output.size() - 2) + 1));
}

}  // namespace fulcrum::testing
