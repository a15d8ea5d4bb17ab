#include "binary/debug_files.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <elfutils/libdwelf.h>
#include <zlib.h>

#include <atomic>
#include <filesystem>
#include <sstream>

namespace fulcrum::binary {
namespace {

namespace fs = std::filesystem;

std::atomic<bool> downloads_cancelled;

std::vector<fs::path> debug_folders() {
    std::vector<fs::path> folders;
    const char* listed = std::getenv("FULCRUM_DEBUG_PATH");
    std::istringstream list(listed != nullptr ? listed : "");
    for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
    folders.emplace_back("/usr/lib/debug");
    return folders;
}

std::unique_ptr<ElfFile> open_if_same_build(const ElfFile& file, const std::string& path) {
    auto candidate = ElfFile::open(path);
    return candidate && candidate->build_id() == file.build_id() ? std::move(candidate) : nullptr;
}

std::unique_ptr<ElfFile> by_build_id(const ElfFile& file) {
    const std::string id = to_hex(file.build_id());
    if (id.size() <= 2) return nullptr;
    for (const fs::path& folder : debug_folders()) {
        auto found = open_if_same_build(file, folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
        if (found) return found;
    }
    return nullptr;
}

std::unique_ptr<ElfFile> by_debug_link(const ElfFile& file, const fs::path& path) {
    GElf_Word checksum = 0;
    const char* name = dwelf_elf_gnu_debuglink(file.handle(), &checksum);
    if (name == nullptr) return nullptr;
    std::error_code ignored;
    const fs::path home = fs::weakly_canonical(path, ignored).parent_path();
    std::vector<fs::path> folders = {home, home / ".debug"};
    for (const fs::path& folder : debug_folders())
        folders.insert(folders.end(), {folder / home.relative_path(), folder});
    for (const fs::path& folder : folders) {
        auto found = open_if_same_build(file, folder / name);
        if (!found || !has_debug_info(*found)) continue;
        if (!file.build_id().empty() || crc32_z(0, found->image().data(), found->image().size()) == checksum)
            return found;
    }
    return nullptr;
}

// Loaded on demand: with curl and its TLS libraries it would add milliseconds to every start.
std::unique_ptr<ElfFile> from_debuginfod(const ElfFile& file) {
    const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (servers == nullptr || *servers == '\0' || file.build_id().empty() || downloads_cancelled) return nullptr;
    static void* const library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    if (library == nullptr) return nullptr;
    const auto begin = reinterpret_cast<decltype(&debuginfod_begin)>(dlsym(library, "debuginfod_begin"));
    const auto watch =
        reinterpret_cast<decltype(&debuginfod_set_progressfn)>(dlsym(library, "debuginfod_set_progressfn"));
    const auto find =
        reinterpret_cast<decltype(&debuginfod_find_debuginfo)>(dlsym(library, "debuginfod_find_debuginfo"));
    static debuginfod_client* const client = begin();
    if (client == nullptr) return nullptr;
    watch(client, [](debuginfod_client*, long, long) { return downloads_cancelled ? 1 : 0; });
    char* cached = nullptr;
    const Descriptor download(find(client, file.build_id().data(), static_cast<int>(file.build_id().size()), &cached));
    const std::unique_ptr<char, void (*)(void*)> path(cached, std::free);
    return download ? open_if_same_build(file, path.get()) : nullptr;
}

}  // namespace

bool has_debug_info(const ElfFile& file) {
    return file.section(".debug_info") != nullptr || file.section(".zdebug_info") != nullptr;
}

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path) {
    auto found = by_build_id(file);
    if (!found) found = by_debug_link(file, path);
    if (!found) found = from_debuginfod(file);
    return found;
}

void cancel_downloads() { downloads_cancelled = true; }

}  // namespace fulcrum::binary
