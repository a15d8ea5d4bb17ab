#include "compat/results/file_names.h"

#include "base/failure.h"
#include "base/output.h"

namespace fulcrum::compat {

std::string FileNames::path_of(const std::filesystem::path& name) const {
    const std::filesystem::path lead = prefix;
    return path_at(folder / lead.parent_path().relative_path() / name.parent_path() /
                   lead.filename().concat(name.filename().string()));
}

std::string FileNames::path_at(const std::filesystem::path& whole) const {
    std::error_code error;
    if (whole.has_parent_path()) std::filesystem::create_directories(whole.parent_path(), error);
    if (error)
        throw Failure("cannot make the folder {}: {}. Choose another with OUTPUT_PATH.", whole.parent_path().string(),
                      error.message());
    return whole.parent_path() / (whole.stem().string() + (id.empty() ? "" : "-" + id) + whole.extension().string());
}

void save(const std::string& path, std::string_view text) {
    Output output(path);
    output.write(text);
    output.finish();
}

}  // namespace fulcrum::compat
