#include "binary/jit_map.h"

#include <sys/stat.h>

#include <array>
#include <sstream>

namespace fulcrum::binary {

void JitMap::add_line(const std::string& line) {
    std::istringstream in(line);
    uint64_t start = 0;
    uint64_t size = 0;
    std::string name;
    if (!(in >> std::hex >> start >> size >> std::ws) || !std::getline(in, name) || start + size <= start) return;
    name.erase(name.find_last_not_of(" \t\r") + 1);
    // Code that is compiled again may take the place of the old.
    if (auto before = entries_.lower_bound(start); before != entries_.begin() && (--before)->second.end > start)
        before->second.end = start;
    entries_.erase(entries_.lower_bound(start), entries_.lower_bound(start + size));
    entries_[start] = {start + size, name};
}

void JitMap::read_new_lines() {
    if (!file_) {
        // Anyone can put a file in /tmp.
        struct stat status = {};
        if (lstat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
        if (geteuid() != 0 && status.st_uid != geteuid()) return;
        file_ = open_regular_file(path_);
    }
    constexpr size_t longest_line = 1 << 16;
    std::array<char, 16384> buffer;
    for (ssize_t size = 0; (size = read(file_.get(), buffer.data(), buffer.size())) > 0;) {
        for (const char letter : std::string_view(buffer.data(), size)) {
            if (letter == '\n') add_line(std::exchange(unfinished_line_, ""));
            if (letter != '\n' && unfinished_line_.size() < longest_line) unfinished_line_ += letter;
        }
    }
    // The last line may never get its newline. If more of it comes, it replaces this.
    if (!unfinished_line_.empty()) add_line(unfinished_line_);
}

std::string_view JitMap::name_at(uint64_t address) const {
    auto after = entries_.upper_bound(address);
    if (after == entries_.begin() || address >= (--after)->second.end) return "";
    return after->second.name;
}

}  // namespace fulcrum::binary
