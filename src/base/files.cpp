#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

namespace fulcrum {

bool is_scarce(const Descriptor& file) {
    static const long most = sysconf(_SC_OPEN_MAX);
    return file.get() > most / 2;
}

Descriptor open_regular_file(const std::string& path) {
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status = {};
    if (!file || (fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode))) return file;
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    return Descriptor();
}

std::optional<std::string> read_whole(const Descriptor& file) {
    if (!file) return std::nullopt;
    std::string text;
    std::array<char, 16384> buffer;
    for (;;) {
        const ssize_t size = pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(text.size()));
        if (size < 0) return std::nullopt;
        if (size == 0) return text;
        text.append(buffer.data(), size);
    }
}

std::optional<std::string> read_file(const std::string& path) { return read_whole(open_regular_file(path)); }

std::string read_line(const std::string& path) {
    const std::string text = read_file(path).value_or("");
    return text.substr(0, text.find('\n'));
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace fulcrum
