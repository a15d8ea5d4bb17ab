// The names that recordings get besides the one that was asked for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace fulcrum::recording {

// profile.fulcrum becomes profile.1.fulcrum, or the first number that is free. Returns that name, or "" if there was
// no such file. Throws Failure.
std::string keep_numbered(const std::filesystem::path& path);

// profile.1.fulcrum, for the number 1.
std::string numbered(const std::filesystem::path& path, unsigned number);

// profile.saved1.fulcrum
std::string path_of_saved(const std::filesystem::path& path, unsigned number);

// profile.rank3.fulcrum
std::string path_of_rank(const std::filesystem::path& path, uint32_t rank);
// Those that exist, by rank.
std::vector<std::string> paths_of_ranks(const std::filesystem::path& path);

}  // namespace fulcrum::recording
