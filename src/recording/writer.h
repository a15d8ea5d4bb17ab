// Appends records to a recording. Any thread may call it.
#pragma once

#include <memory>
#include <mutex>

#include "base/files.h"
#include "recording/codec.h"

struct ZSTD_CCtx_s;

namespace fulcrum::recording {

class Writer {
public:
    // An earlier file at `path` is kept under a numbered name. Throws Failure.
    explicit Writer(std::string path);

    template <class R>
    void write(const R& record) {
        const std::lock_guard lock(mutex_);
        std::string& buffer = R::stream == Stream::events ? events_ : definitions_;
        encode(buffer, R::number);
        encode(buffer, record);
        if (buffer.size() >= chunk_size) flush_locked();
    }

    void flush();

    // Why writing stopped, or 0. What reached the file before then still opens.
    int error() const;

    // For a program that never ran: removes the file and puts the earlier one back.
    void discard();

    const std::string& kept_as() const { return kept_as_; }

private:
    static constexpr size_t chunk_size = 256 * size_t{1024};

    void flush_locked();
    void append_chunk(Stream stream, std::string& content);
    void append(std::string_view bytes);

    std::string path_;
    std::string kept_as_;
    bool created_ = false;
    Descriptor file_;
    std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
    mutable std::mutex mutex_;
    std::string definitions_;
    std::string events_;
    int error_ = 0;
};

}  // namespace fulcrum::recording
