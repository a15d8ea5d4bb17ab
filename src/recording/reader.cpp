#include "recording/reader.h"

#include <zstd.h>

#include <cstring>
#include <memory>

#include "base/failure.h"
#include "recording/codec.h"
#include "recording/format.h"

namespace fulcrum::recording {
namespace {

template <size_t Index = 0>
bool decode_record(unsigned number, std::string_view& in, const std::function<void(AnyRecord&)>& take) {
    if constexpr (Index == std::variant_size_v<AnyRecord>) {
        std::string_view unknown;
        return decode(in, unknown);
    } else {
        if (number != std::variant_alternative_t<Index, AnyRecord>::number)
            return decode_record<Index + 1>(number, in, take);
        AnyRecord record(std::in_place_index<Index>);
        if (!decode(in, std::get<Index>(record))) return false;
        take(record);
        return true;
    }
}

bool decode_chunk(const std::string& compressed, const std::function<void(AnyRecord&)>& take) {
    const auto size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
    if (size > largest_chunk) return false;
    // A job has millions of small chunks, and a new context for each would cost more than the chunk does.
    thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    std::string content(size, '\0');
    if (ZSTD_decompressDCtx(context.get(), content.data(), size, compressed.data(), compressed.size()) != size)
        return false;
    for (std::string_view in = content; !in.empty();) {
        unsigned number = 0;
        if (!decode(in, number) || !decode_record(number, in, take)) return false;
    }
    return true;
}

bool read_at(const Descriptor& file, uint64_t offset, void* target, size_t size) {
    return pread(file.get(), target, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

}  // namespace

bool is_recording(const std::string& path) {
    std::array<char, magic.size()> start = {};
    return read_at(open_regular_file(path), 0, start.data(), start.size()) && start == magic;
}

Reader::Reader(const Location& location)
    : path_(location.path), file_(open_regular_file(path_)), start_(location.start) {
    if (!file_ && errno == ENOENT) {
        throw Failure("there is no recording at {}. Make one with `fulcrum sample -- PROGRAM`, or name another file.",
                      path_);
    }
    if (!file_ && errno == ESPIPE)
        throw Failure("{} is a pipe or a device. Save the recording to a file first.", path_);
    if (!file_) throw Failure("cannot read {}: {}.", path_, error_text());
    end_ = std::min<uint64_t>(lseek(file_.get(), 0, SEEK_END), location.end);
    FileHeader header = {};
    const size_t present = std::min<uint64_t>(saturating_sub(end_, start_), sizeof header);
    if (present == 0) throw Failure("{} is empty, so it is not a fulcrum recording. Record again.", path_);
    if (!read_at(file_, start_, &header, present)) throw Failure("cannot read {}: {}.", path_, error_text());
    if (std::memcmp(header.magic.data(), magic.data(), std::min(present, magic.size())) != 0) {
        throw Failure("{} is not a fulcrum recording. Name a file that `fulcrum sample` or another of its modes wrote.",
                      path_);
    }
    if (present < sizeof header) throw Failure("{} is truncated inside its header. Copy or record it again.", path_);
    is_bundle_ = header.version == bundle_version && start_ == 0;
    if (header.version > bundle_version) {
        throw Failure(
            "{} is in format {}, from a newer fulcrum; this one reads up to format {}. Upgrade fulcrum to open it.",
            path_, header.version, bundle_version);
    }
}

// A part that was cut off is left out, and its ranks are then named as missing.
std::vector<Location> Reader::parts() const {
    if (!is_bundle_) return {{path_, start_, end_}};
    std::vector<Location> found;
    uint64_t size = 0;
    for (uint64_t at = sizeof(FileHeader);
         at + sizeof size + sizeof(FileHeader) < end_ && read_at(file_, at, &size, sizeof size); at = found.back().end)
        found.push_back({path_, at + sizeof size, at + sizeof size + std::min(size, end_ - at - sizeof size)});
    if (found.empty()) throw Failure("{} is truncated before its first recording. Copy or merge it again.", path_);
    return found;
}

bool Reader::read_chunk(Stream stream, uint64_t& offset, const std::function<void(AnyRecord&)>& take) {
    ChunkHeader header = {};
    bool is_misplaced = false;
    const std::function<void(AnyRecord&)> check_and_take = [&](AnyRecord& record) {
        const auto* checkpoint = std::get_if<Checkpoint>(&record);
        const auto* end = std::get_if<End>(&record);
        const uint64_t written_at = checkpoint != nullptr ? checkpoint->offset : end != nullptr ? end->offset : 0;
        is_misplaced = is_misplaced || (written_at != 0 && written_at != offset - start_);
        if (is_misplaced) return;
        if (written_at != 0 || std::holds_alternative<Start>(record))
            whole_until_ = offset + sizeof header + header.size;
        take(record);
    };
    for (offset = std::max(offset, start_ + sizeof(FileHeader)); offset + sizeof header <= end_;) {
        bool sound = read_at(file_, offset, &header, sizeof header) && header.sound() && header.size <= largest_chunk;
        if (sound && offset + sizeof header + header.size > end_) return false;
        const bool is_wanted = sound && header.stream == static_cast<uint32_t>(stream);
        if (is_wanted) {
            std::string compressed(header.size, '\0');
            sound = read_at(file_, offset + sizeof header, compressed.data(), header.size) &&
                    decode_chunk(compressed, stream == Stream::definitions ? check_and_take : take);
        }
        if (is_misplaced) {
            damaged_ = true;
            end_ = std::max(whole_until_, start_ + sizeof(FileHeader));
            return false;
        }
        if (!sound) {
            // Later passes stop here too, or their records would use definitions that were never read.
            damaged_ = true;
            end_ = offset;
            return false;
        }
        offset += sizeof header + header.size;
        if (is_wanted) return true;
    }
    return false;
}

void Reader::read(Stream stream, const std::function<void(AnyRecord&)>& take,
                  const std::function<void(double)>& advanced) {
    for (uint64_t offset = 0; read_chunk(stream, offset, take);) {
        if (advanced) advanced(static_cast<double>(offset - start_) / static_cast<double>(end_ - start_));
    }
}

}  // namespace fulcrum::recording
