// Where rocprof-sys would put each result: FOLDER/[TIME/]PREFIXname[-ID].EXTENSION.
#pragma once

#include <filesystem>
#include <string>

namespace fulcrum::compat {

struct FileNames {
    std::string folder;
    std::string prefix;  // It ends in a slash if it is a folder.
    std::string id;      // The process's or the rank's, or "" for none.

    // `name` has its extension, and may have a subfolder. Makes the folders, and throws Failure if it cannot.
    std::string path_of(const std::filesystem::path& name) const;
    // For a path that is given whole, and gets only the id.
    std::string path_at(const std::filesystem::path& whole) const;
};

// Whole or not at all. Throws Failure.
void save(const std::string& path, std::string_view text);

}  // namespace fulcrum::compat
