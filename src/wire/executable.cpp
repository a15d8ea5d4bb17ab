#include "wire/executable.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>

#include "cpu/elf.h"
#include "wire/syscall.h"

namespace fulcrum::wire {
namespace {

using Text = std::array<char, 256>;  // As much of a "#!" line as the kernel reads.

template <class T>
bool read_at(long file, uint64_t offset, T& value) {
    return raw_syscall(SYS_pread64, file, &value, sizeof value, offset) == sizeof value;
}

Text text_at(long file, uint64_t offset) {
    Text text = {};
    raw_syscall(SYS_pread64, file, text.data(), text.size() - 1, offset);
    return text;
}

bool has_go_note(long file, const Elf64_Phdr& segment) {
    struct {
        Elf64_Nhdr header;
        std::array<char, 4> owner;
    } note = {};
    const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
    for (uint64_t at = 0; at + sizeof note <= segment.p_filesz && read_at(file, segment.p_offset + at, note);
         at += sizeof note.header + padded(note.header.n_namesz) + padded(note.header.n_descsz)) {
        if (std::memcmp(note.owner.data(), "Go\0", note.owner.size()) == 0) return true;
    }
    return false;
}

// The runtime was built against our own libc. A program that brings its own, perhaps older, may not be able to load it.
bool is_our_loader(const char* path) {
    const auto* segments = reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR));
    uint64_t bias = 0;
    const char* ours = "/proc/self/exe";
    for (const Elf64_Phdr& segment : std::span(segments, getauxval(AT_PHNUM))) {
        if (segment.p_type == PT_PHDR) bias = reinterpret_cast<uint64_t>(segments) - segment.p_vaddr;
        if (segment.p_type == PT_INTERP) ours = reinterpret_cast<const char*>(bias + segment.p_vaddr);
    }
    struct stat own = {};
    struct stat other = {};
    return raw_syscall(SYS_newfstatat, AT_FDCWD, ours, &own, 0) == 0 &&
           raw_syscall(SYS_newfstatat, AT_FDCWD, path, &other, 0) == 0 && own.st_dev == other.st_dev &&
           own.st_ino == other.st_ino;
}

ExecutableKind classify_elf(long file, const char* path) {
    Elf64_Ehdr header = {};
    // What is not ELF goes to the shell or to a binfmt handler, which are ordinary programs.
    if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return ExecutableKind::preloadable;
    }
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != elf_machine) return ExecutableKind::foreign;
    auto kind = ExecutableKind::statically_linked;
    Elf64_Phdr segment = {};
    for (size_t i = 0; i < header.e_phnum && read_at(file, header.e_phoff + i * sizeof segment, segment); ++i) {
        if (segment.p_type == PT_NOTE && has_go_note(file, segment)) return ExecutableKind::go;
        if (segment.p_type != PT_INTERP) continue;
        const bool same_libc = is_our_loader(text_at(file, segment.p_offset).data());
        kind = same_libc ? ExecutableKind::preloadable : ExecutableKind::foreign;
    }
    return kind == ExecutableKind::statically_linked && is_our_loader(path) ? ExecutableKind::preloadable : kind;
}

bool is_runnable(const char* path, struct stat& status) {
    return raw_syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           raw_syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

// The kernel tells the loader to distrust the environment when effective and real ids will differ.
bool runs_privileged(const struct stat& file) {
    const long user = (file.st_mode & S_ISUID) != 0 ? file.st_uid : raw_syscall(SYS_geteuid);
    const long group = (file.st_mode & S_ISGID) != 0 ? file.st_gid : raw_syscall(SYS_getegid);
    return user != raw_syscall(SYS_getuid) || group != raw_syscall(SYS_getgid);
}

const char* interpreter_named_in(Text& line) {
    char* start = &line[2];
    while (*start == ' ' || *start == '\t') ++start;
    char* end = start;
    while (*end != '\0' && *end != ' ' && *end != '\t' && *end != '\n') ++end;
    *end = '\0';
    return start;
}

}  // namespace

ExecutableKind classify_executable(const char* path) {
    constexpr int deepest_interpreter = 5;  // The kernel's limit.
    Text line = {};
    for (int depth = 0; depth <= deepest_interpreter; ++depth) {
        struct stat status = {};
        if (!is_runnable(path, status)) break;
        const bool privileged = runs_privileged(status);
        const long file = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
        if (file < 0) return privileged ? ExecutableKind::privileged : ExecutableKind::preloadable;
        const ExecutableKind kind = privileged ? ExecutableKind::privileged : classify_elf(file, path);
        line = text_at(file, 0);
        raw_syscall(SYS_close, file);
        if (line[0] != '#' || line[1] != '!') return kind;
        path = interpreter_named_in(line);
    }
    return ExecutableKind::missing;
}

const char* find_in_path(const char* name, const char* search_path, char* buffer, size_t size) {
    const size_t name_size = std::strlen(name) + 1;
    for (size_t i = 0; i < name_size; ++i) {
        if (name[i] == '/') return name;
    }
    for (const char* folder = search_path != nullptr ? search_path : "/bin:/usr/bin";; ++folder) {
        size_t length = 0;
        while (folder[length] != '\0' && folder[length] != ':') ++length;
        if (length + 1 + name_size <= size) {
            std::memcpy(buffer, folder, length);
            buffer[length] = '/';
            // An empty folder is the current one.
            std::memcpy(buffer + (length != 0 ? length + 1 : 0), name, name_size);
            struct stat status = {};
            if (is_runnable(buffer, status)) return buffer;
        }
        folder += length;
        if (*folder == '\0') return nullptr;
    }
}

}  // namespace fulcrum::wire
