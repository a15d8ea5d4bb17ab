#include "collect/remote/remote_memory.h"

namespace fulcrum::collect {

void RemoteMemory::refresh() {
    by_start_.clear();
    window_ = {};
}

bool RemoteMemory::read_elsewhere(uint64_t address, uint64_t& value) {
    constexpr size_t most_blocks = 512;
    const uint64_t start = address / block_size * block_size;
    if (const auto known = by_start_.find(start); known != by_start_.end()) {
        window_ = known->second;
        return read_window(address, value);
    }
    if (!file_) file_ = open_regular_file(proc_path(tid_, "mem"));
    if (by_start_.size() == most_blocks) refresh();
    if (by_start_.size() == blocks_.size()) blocks_.emplace_back();
    Block& block = blocks_[by_start_.size()];
    const ssize_t size = pread(file_->get(), block.data(), block.size(), static_cast<off_t>(start));
    by_start_[start] = window_ = {block.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)), start};
    return read_window(address, value);
}

std::string RemoteMemory::text_at(uint64_t address, size_t size) {
    std::string text;
    for (char letter = 0; text.size() < size && (letter = static_cast<char>(number_at(address++, 1))) != '\0';)
        text += letter;
    return text;
}

}  // namespace fulcrum::collect
