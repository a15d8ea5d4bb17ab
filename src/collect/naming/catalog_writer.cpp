#include "collect/naming/catalog_writer.h"

#include <sys/stat.h>

#include <filesystem>
#include <sstream>

#include "base/clock.h"
#include "base/source_paths.h"

namespace fulcrum::collect {

// -ffile-prefix-map leaves paths that start from the project's folder: most likely this one, or one above the binary.
std::string_view CatalogWriter::located(const Module* module, std::string_view path) {
    namespace fs = std::filesystem;
    if (module == nullptr || !module->file || path.empty() || path.starts_with("/")) return path;
    const auto [entry, added] = relative_paths_.try_emplace({module->id, std::string(path)}, path);
    if (!added || owner_of_library(module->path) != Owner::user) return entry->second;
    std::error_code ignored;
    std::vector<fs::path> folders = {fs::absolute(module->path, ignored).lexically_normal().parent_path()};
    while (folders.back().has_relative_path()) folders.push_back(folders.back().parent_path());
    folders.back() = fs::current_path(ignored);
    for (const fs::path& folder : folders) {
        if (fs::is_regular_file(folder / path, ignored)) return entry->second = (folder / path).lexically_normal();
    }
    return entry->second;
}

recording::Id CatalogWriter::file_id(std::string_view path) {
    if (path.empty()) return 0;
    if (const auto known = files_.find(path); known != files_.end()) return known->second;
    const auto id = static_cast<recording::Id>(files_.size() + 1);
    files_.emplace(path, id);
    writer_.write(recording::File{{}, id, std::string(path)});
    return id;
}

recording::Place CatalogWriter::define(const Module* module, const binary::Place& place) {
    const binary::SourceFunction& function = *place.function;
    const recording::Id module_id = module != nullptr ? module->id : 0;
    const recording::Id home = file_id(located(module, function.file));
    const auto next_id = static_cast<recording::Id>(functions_.size() + 1);
    const auto [entry, added] = functions_.try_emplace({module_id, home, function.line, function.name}, next_id);
    if (added) writer_.write(recording::Function{{}, next_id, function.name, module_id, home, function.line});
    return {entry->second, file_id(located(module, place.file)), place.line};
}

const std::vector<std::string>& CatalogWriter::lines_of(std::string_view path, Nanos built) {
    if (const auto known = sources_.find(path); known != sources_.end()) return known->second;
    constexpr off_t largest_source = 16 << 20;
    if (source_bytes_ > largest_source) {
        sources_.clear();
        source_bytes_ = 0;
    }
    const auto entry = sources_.emplace(path, std::vector<std::string>()).first;
    struct stat status = {};
    const Descriptor file = open_source(entry->first);
    if (fstat(file.get(), &status) != 0 || status.st_size > largest_source) return entry->second;
    if (from_timespec(status.st_mtim) > built) {
        writer_.write(recording::SourceChanged{{}, file_id(path)});
        return entry->second;
    }
    source_bytes_ += status.st_size;
    std::istringstream text(read_whole(file).value_or(""));
    for (std::string line; std::getline(text, line);) {
        constexpr size_t longest_line = 400;
        if (line.ends_with('\r')) line.pop_back();
        entry->second.push_back(line.substr(0, longest_line));
    }
    return entry->second;
}

void CatalogWriter::keep_source(const Module* module, const binary::Place& place) {
    const std::string_view path = located(module, place.file);
    if (place.line == 0 || !is_users_source(path)) return;
    constexpr uint32_t context = 3;
    const recording::Id file = file_id(path);
    // From the head of its function, if that is near, so that the page can show code that reads as a whole.
    constexpr uint32_t longest_head = 120;
    const bool has_head = place.function->file == place.file && place.line - place.function->line < longest_head;
    for (uint32_t line = std::max(has_head ? place.function->line : place.line, context + 1) - context;
         line <= place.line + context; ++line) {
        if (!lines_kept_.emplace(file, line).second) continue;
        const std::vector<std::string>& lines =
            lines_of(path, module != nullptr && module->file ? module->file->modified() : UINT64_MAX);
        if (line <= lines.size()) writer_.write(recording::SourceText{{}, file, line, lines[line - 1]});
    }
}

}  // namespace fulcrum::collect
