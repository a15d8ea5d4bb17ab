#include "present/export/spool.h"

#include <fcntl.h>

#include <filesystem>

#include "base/failure.h"

namespace fulcrum::present {
namespace {

[[noreturn]] void fail() {
    throw Failure("cannot keep a temporary file: {}. Set TMPDIR to a folder that has room.", error_text());
}

}  // namespace

void Spool::add(size_t lane, std::string_view text) {
    constexpr size_t most_held = 8 << 20;
    if (lane >= lanes_.size()) lanes_.resize(lane + 1);
    lanes_[lane].held += text;
    if ((held_ += text.size()) > most_held) spill();
}

void Spool::spill() {
    if (!file_) {
        std::string path = std::filesystem::temp_directory_path() / "fulcrum-XXXXXX";
        file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
        if (!file_) fail();
        unlink(path.c_str());
    }
    for (Lane& lane : lanes_) {
        const std::string text = std::exchange(lane.held, {});
        if (text.empty()) continue;
        errno = ENOSPC;  // What a short write means.
        if (write(file_.get(), text.data(), text.size()) != std::ssize(text)) fail();
        lane.pieces.emplace_back(std::exchange(end_, end_ + std::ssize(text)), text.size());
    }
    held_ = 0;
}

void Spool::copy(size_t lane, Output& output) const {
    std::string text;
    for (const auto& [offset, size] : lanes_[lane].pieces) {
        text.resize(size);
        if (pread(file_.get(), text.data(), size, offset) != std::ssize(text)) fail();
        output.write(text);
    }
    output.write(lanes_[lane].held);
}

}  // namespace fulcrum::present
