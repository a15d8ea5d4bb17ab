// Tells where the lines of a source went when it was edited.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace fulcrum::analysis {

// For each line of `after` that `before` has too, its number there. Indenting a line does not make it new.
std::map<uint32_t, uint32_t> match_lines(const std::string& before, const std::string& after);

}  // namespace fulcrum::analysis
