#include "recording/writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/failure.h"
#include "base/output.h"
#include "recording/file_names.h"
#include "recording/format.h"

namespace fulcrum::recording {
Writer::Writer(std::string path) : path_(std::move(path)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    const Destination destination(path_);
    file_ = destination.is_stream ? destination.open_stream() : create(destination.file);
    error_ = file_ ? 0 : errno;
    const FileHeader header = {magic, format_version};
    append({reinterpret_cast<const char*>(&header), sizeof header});
    if (error_ != 0) {
        discard();
        throw Failure("cannot write {}: {}. Choose another place with -o.", path_, error_text(error_));
    }
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
}

Descriptor Writer::create(const std::string& wanted) {
    file_path_ = wanted;
    for (unsigned number = 0;;) {
        // Stacks and command lines can be private.
        Descriptor file(open(file_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!file && errno != EEXIST) return file;
        if (file) {
            hold_while_writing(file);
            // Another run may have moved it aside before it was held.
            struct stat own = {};
            struct stat named = {};
            created_ =
                fstat(file.get(), &own) == 0 && stat(file_path_.c_str(), &named) == 0 && own.st_ino == named.st_ino;
            if (created_) return file;
        } else if (number != 0 || is_being_written(wanted)) {
            path_ = file_path_ = numbered(wanted, ++number);
        } else {
            kept_as_ = keep_numbered(wanted);
        }
    }
}

Descriptor Writer::keep_hold() const { return Descriptor(created_ ? fcntl(file_.get(), F_DUPFD_CLOEXEC, 0) : -1); }

void Writer::flush() {
    const std::lock_guard lock(mutex_);
    flush_locked();
}

template <class R>
void Writer::append_alone(const R& record, FlightLog::Keep keep) {
    std::string content;
    encode(content, R::number);
    encode(content, record);
    append_chunk(R::stream, content, keep);
}

void Writer::flush(Checkpoint totals) {
    const std::lock_guard lock(mutex_);
    flush_locked();
    totals.offset = flight_log_ ? 0 : size_;
    append_alone(totals, FlightLog::Keep::last_checkpoint);
}

void Writer::finish(End end) {
    const std::lock_guard lock(mutex_);
    flush_locked();
    if (flight_log_ && flight_log_->is_over()) drop_old_events();
    end.offset = flight_log_ ? flight_log_->file_size() : size_;
    append_alone(end, FlightLog::Keep::always);
}

void Writer::keep_last(uint64_t size, Nanos origin) {
    const std::lock_guard lock(mutex_);
    if (!created_)
        throw Failure("--last needs an ordinary file to shorten, and {} is not one. Choose another with -o.", path_);
    flight_log_.emplace(size, lseek(file_.get(), 0, SEEK_CUR), origin);
}

int Writer::error() const {
    const std::lock_guard lock(mutex_);
    return error_;
}

void Writer::discard() {
    if (created_) unlink(file_path_.c_str());
    if (!kept_as_.empty() && rename(kept_as_.c_str(), file_path_.c_str()) == 0) kept_as_.clear();
}

// Definitions go first, so that a file cut anywhere defines all that its events use.
void Writer::flush_locked() {
    ++flushes_;
    append_chunk(Stream::definitions, buffer_of(Stream::definitions), FlightLog::Keep::always);
    for (const Stream stream : {Stream::events, Stream::trace, Stream::messages, Stream::metrics})
        append_chunk(stream, buffer_of(stream), FlightLog::Keep::while_new);
    append_chunk(Stream::definitions, passing_, FlightLog::Keep::while_new);
    if (flight_log_ && flight_log_->is_due() && !is_held_) drop_old_events();
}

void Writer::hold_for_copy() {
    const std::lock_guard lock(mutex_);
    is_held_ = true;
}

std::string Writer::save_copy(const std::vector<Warning>& notes, const std::function<void()>& add_to_trace) {
    std::unique_lock lock(mutex_);
    is_copying_ = true;
    lock.unlock();
    add_to_trace();
    lock.lock();
    is_copying_ = false;
    flush_locked();
    std::string ending(for_copy_.empty() ? "" : chunk_of(Stream::trace, for_copy_));
    is_held_ = false;
    std::string path;
    Descriptor copy;
    for (unsigned number = 1; !copy && (number == 1 || errno == EEXIST); ++number) {
        path = path_of_saved(file_path_, number);
        copy = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    }
    if (!copy) throw Failure("cannot make {}: {}.", path, error_text());
    std::string last;
    for (const Warning& note : notes) {
        encode(last, Warning::number);
        encode(last, note);
    }
    encode(last, End::number);
    encode(last, End{{}, false, 0, 0, true, flight_log_->file_size() + ending.size()});
    ending += chunk_of(Stream::definitions, last);
    int error = flight_log_->copy(file_, copy);
    errno = ENOSPC;
    if (error == 0 && ::write(copy.get(), ending.data(), ending.size()) != std::ssize(ending)) error = errno;
    if (error == 0) return path;
    unlink(path.c_str());
    throw Failure("cannot write {}: {}. Make room there.", path, error_text(error));
}

void Writer::drop_old_events() {
    if (error_ != 0) return;
    if (const auto time = flight_log_->choose()) append_alone(Trimmed{{}, *time}, FlightLog::Keep::last_trim);
    if (error_ == 0) error_ = flight_log_->rewrite(file_, file_path_);
}

void Writer::append_chunk(Stream stream, std::string& content, FlightLog::Keep keep) {
    if (content.empty()) return;
    const std::string_view chunk = chunk_of(stream, content);
    append(chunk);
    if (flight_log_ && error_ == 0) flight_log_->add(chunk.size(), keep);
}

std::string_view Writer::chunk_of(Stream stream, std::string& content) {
    // A busy thread fills a chunk of the trace every millisecond. Its times repeat only by chance, so short matches
    // cost time and save nothing.
    const bool hurried = stream == Stream::trace || stream == Stream::messages;
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, hurried ? 1 : ZSTD_CLEVEL_DEFAULT);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_minMatch, hurried ? 7 : 0);
    compressed_.resize(std::max(compressed_.size(), sizeof(ChunkHeader) + ZSTD_compressBound(content.size())));
    const size_t size = ZSTD_compress2(compressor_.get(), &compressed_[sizeof(ChunkHeader)],
                                       compressed_.size() - sizeof(ChunkHeader), content.data(), content.size());
    content.clear();
    if (ZSTD_isError(size) != 0 && error_ == 0) error_ = ENOMEM;
    const auto header = ChunkHeader::of(static_cast<uint32_t>(stream), static_cast<uint32_t>(size));
    std::memcpy(compressed_.data(), &header, sizeof header);
    return std::string_view(compressed_).substr(0, sizeof header + size);
}

void Writer::append(std::string_view bytes) {
    while (error_ == 0 && !bytes.empty()) {
        const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(written);
            size_ += written;
        }
        if (written < 0 && errno != EINTR) error_ = errno;
    }
}

}  // namespace fulcrum::recording
