// Appends records to a recording. Any thread may call it.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "recording/codec.h"
#include "recording/flight_log.h"

struct ZSTD_CCtx_s;

namespace fulcrum::recording {

class Writer {
public:
    // An earlier file at `path` is kept under a numbered name. If another run is still writing it, this one takes
    // such a name instead. Throws Failure.
    explicit Writer(std::string path);

    // From now on, old events are dropped to keep the file near `size`. `origin` is the recording's time 0.
    void keep_last(uint64_t size, Nanos origin);
    bool drops_old_events() const { return flight_log_.has_value(); }

    template <class R>
    void write(const R& record) {
        const std::lock_guard lock(mutex_);
        const bool is_diverted = is_copying_ && R::stream == Stream::trace;
        std::string& buffer = is_diverted ? for_copy_ : buffer_of(R::stream);
        encode(buffer, R::number);
        encode(buffer, record);
        if (!is_diverted && buffer.size() >= (R::stream == Stream::messages ? message_chunk_size : chunk_size))
            flush_locked();
    }

    // A definition that may be dropped with the events of its time, such as one that the next will replace.
    template <class R>
    void write_passing(const R& record) {
        if (!flight_log_) return write(record);
        const std::lock_guard lock(mutex_);
        encode(passing_, R::number);
        encode(passing_, record);
    }

    // Drops nothing more until `save_copy`.
    void hold_for_copy();
    // Writes a whole recording beside this one, of what that has now, and returns its path. What `add_to_trace`
    // writes to that stream goes only to the copy. Throws Failure.
    std::string save_copy(const std::vector<Warning>& notes, const std::function<void()>& add_to_trace);
    // Changes whenever a trim could cut between what came before and what comes next.
    uint64_t flushes() const { return flushes_; }

    void flush();
    void flush(Checkpoint totals);

    // Writes the last record, and brings the file within the size to keep.
    void finish(End end);

    // Why writing stopped, or 0. What reached the file before then still opens.
    int error() const;

    // For a program that never ran: removes the file and puts the earlier one back.
    void discard();

    const std::string& path() const { return path_; }
    // For as long as this is open, no other run moves the file.
    Descriptor keep_hold() const;
    const std::string& kept_as() const { return kept_as_; }

private:
    static constexpr size_t chunk_size = 256 * size_t{1024};
    // A reader holds one of these for every rank at once.
    static constexpr size_t message_chunk_size = 8 * size_t{1024};

    std::string& buffer_of(Stream stream) { return buffers_[static_cast<size_t>(stream) - 1]; }
    Descriptor create(const std::string& wanted);
    void flush_locked();
    void append_chunk(Stream stream, std::string& content, FlightLog::Keep keep);
    // Empties `content`. The chunk lasts until the next call.
    std::string_view chunk_of(Stream stream, std::string& content);
    template <class R>
    void append_alone(const R& record, FlightLog::Keep keep);
    void append(std::string_view bytes);
    void drop_old_events();

    std::string path_;
    std::string file_path_;  // With links followed.
    std::string kept_as_;
    uint64_t size_ = 0;
    bool created_ = false;
    Descriptor file_;
    std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
    mutable std::mutex mutex_;
    std::array<std::string, 5> buffers_;
    std::string passing_;
    std::string compressed_;
    std::string for_copy_;
    bool is_held_ = false;
    bool is_copying_ = false;
    std::atomic<uint64_t> flushes_ = 0;
    std::optional<FlightLog> flight_log_;
    int error_ = 0;
};

}  // namespace fulcrum::recording
