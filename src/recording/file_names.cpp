#include "recording/file_names.h"

#include <fcntl.h>

#include <cstdio>
#include <map>

#include "base/failure.h"
#include "base/files.h"

namespace fulcrum::recording {
namespace {

std::string with_infix(const std::filesystem::path& path, const std::string& infix) {
    return path.parent_path() / fmt::format("{}.{}{}", path.stem().string(), infix, path.extension().string());
}

}  // namespace

std::string numbered(const std::filesystem::path& path, unsigned number) {
    return with_infix(path, std::to_string(number));
}

std::string keep_numbered(const std::filesystem::path& path) {
    for (unsigned number = 1;; ++number) {
        std::string name = numbered(path, number);
        // Claiming the name first stops two fulcrums from choosing the same one.
        const Descriptor claim(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!claim && errno == EEXIST) continue;
        if (claim && rename(path.c_str(), name.c_str()) == 0) return name;
        const int error = errno;
        if (claim) unlink(name.c_str());
        if (error == ENOENT) return "";
        throw Failure("cannot keep the earlier {} as {}: {}. Choose another place with -o.", path.string(), name,
                      error_text(error));
    }
}

std::string path_of_saved(const std::filesystem::path& path, unsigned number) {
    return with_infix(path, fmt::format("saved{}", number));
}

std::string path_of_rank(const std::filesystem::path& path, uint32_t rank) {
    return with_infix(path, fmt::format("rank{}", rank));
}

std::vector<std::string> paths_of_ranks(const std::filesystem::path& path) {
    const std::string start = path.stem().string() + ".rank";
    std::map<uint32_t, std::string> by_rank;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", error), end;
         !error && entry != end; entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (!name.starts_with(start)) continue;
        const auto rank = static_cast<uint32_t>(std::strtoul(name.c_str() + start.size(), nullptr, 10));
        if (file_name(path_of_rank(path, rank)) == name) by_rank[rank] = path_of_rank(path, rank);
    }
    std::vector<std::string> paths;
    paths.reserve(by_rank.size());
    for (auto& [rank, found] : by_rank) paths.push_back(std::move(found));
    return paths;
}

}  // namespace fulcrum::recording
