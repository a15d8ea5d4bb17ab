// Text as people write it in files, variables and flags.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fulcrum {

using Words = std::vector<std::string>;

// As a compiler numbers them: without a byte-order mark, and ended by LF, CRLF or CR.
std::vector<std::string_view> lines_of(std::string_view text);

// Without the spaces at both ends.
std::string_view stripped(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
std::string replaced(std::string_view text, std::string_view from, std::string_view to);
// The parts are stripped, and none is empty.
Words split(std::string_view text, std::string_view separators);

// Only if the whole text is a finite number.
std::optional<double> number_in(std::string_view text);
// on, off, yes, no, true, false, 1, 0 and the like, in any case.
std::optional<bool> truth_in(std::string_view text);

// Of this process's environment.
std::optional<std::string> variable(const std::string& name);

// The candidate that the fewest edits make of `name`.
std::string nearest(std::string_view name, const Words& candidates);

// Throws Failure for a file that cannot be read, has more than `most` bytes or is not text.
std::string read_text(const std::string& path, size_t most);

}  // namespace fulcrum
