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

void Spool::add(size_t track, std::string_view text) {
    constexpr size_t most_held = 8 << 20;
    if (track >= tracks_.size()) tracks_.resize(track + 1);
    tracks_[track].held += text;
    if ((held_ += text.size()) > most_held) spill();
}

void Spool::spill() {
    if (!file_) {
        std::string path = std::filesystem::temp_directory_path() / "fulcrum-XXXXXX";
        file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
        if (!file_) fail();
        unlink(path.c_str());
    }
    for (Track& track : tracks_) {
        const std::string text = std::exchange(track.held, {});
        if (text.empty()) continue;
        errno = ENOSPC;  // What a short write means.
        if (write(file_.get(), text.data(), text.size()) != std::ssize(text)) fail();
        track.pieces.emplace_back(std::exchange(end_, end_ + std::ssize(text)), text.size());
    }
    held_ = 0;
}

void Spool::copy(size_t track, Output& output) const {
    std::string text;
    for (const auto& [offset, size] : tracks_[track].pieces) {
        text.resize(size);
        if (pread(file_.get(), text.data(), size, offset) != std::ssize(text)) fail();
        output.write(text);
    }
    output.write(tracks_[track].held);
}

}  // namespace fulcrum::present
