#include "binary/jit_map.h"

#include <array>
#include <sstream>

namespace fulcrum::binary {

void JitMap::add_line(const std::string& line) {
    std::istringstream in(line);
    uint64_t start = 0;
    uint64_t size = 0;
    std::string name;
    if (!(in >> std::hex >> start >> size >> std::ws) || !std::getline(in, name)) return;
    name.erase(name.find_last_not_of(" \t\r") + 1);
    code_.add(start, size, name);
}

void JitMap::read_new_lines() {
    if (!file_) file_ = open_file_of_jit(path_);
    bool has_grown = false;
    constexpr size_t longest_line = 1 << 16;
    std::array<char, 16384> buffer;
    for (ssize_t size = 0; (size = read(file_.get(), buffer.data(), buffer.size())) > 0;) {
        has_grown = true;
        for (const char letter : std::string_view(buffer.data(), size)) {
            if (letter == '\n') add_line(std::exchange(unfinished_line_, ""));
            if (letter != '\n' && unfinished_line_.size() < longest_line) unfinished_line_ += letter;
        }
    }
    // The last line may never get its newline. If more of it comes, it replaces this.
    if (has_grown && !unfinished_line_.empty()) add_line(unfinished_line_);
}

}  // namespace fulcrum::binary
