#include "recording/flight_log.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <cstdio>

#include "base/clock.h"
#include "base/output.h"

namespace fulcrum::recording {

namespace {

int copy_part(const Descriptor& file, uint64_t offset, uint64_t size, const Descriptor& into) {
    for (auto from = static_cast<off_t>(offset); size != 0;) {
        const ssize_t copied = sendfile(into.get(), file.get(), &from, size);
        if (copied <= 0) return copied < 0 ? errno : EIO;
        size -= copied;
    }
    return 0;
}

}  // namespace

FlightLog::FlightLog(uint64_t size, uint64_t written, Nanos origin) : size_(size), origin_(origin) {
    add(written, Keep::always);
}

void FlightLog::add(uint64_t size, Keep keep) {
    chunks_.push_back({end_, size, keep, read_clock() - origin_});
    end_ += size;
}

void FlightLog::drop_superseded() {
    for (const Keep kind : {Keep::last_checkpoint, Keep::last_trim}) {
        auto left = std::ranges::count(chunks_, kind, &Chunk::keep);
        std::erase_if(chunks_, [&](const Chunk& chunk) { return chunk.keep == kind && --left != 0; });
    }
}

std::optional<Nanos> FlightLog::choose() {
    drop_superseded();
    uint64_t total = room_for_last;
    uint64_t events = 0;
    for (const Chunk& chunk : chunks_) {
        total += chunk.size;
        events += chunk.keep == Keep::while_new ? chunk.size : 0;
    }
    // However many names there are, they do not crowd out all the events.
    std::optional<Nanos> missing_before;
    bool enough = false;
    std::erase_if(chunks_, [&](const Chunk& chunk) {
        if (chunk.keep != Keep::while_new) return false;
        if ((enough = enough || total <= size_ || events - chunk.size < size_ / 4)) return false;
        total -= chunk.size;
        events -= chunk.size;
        missing_before = chunk.written_at;
        return true;
    });
    return missing_before;
}

int FlightLog::copy(const Descriptor& file, const Descriptor& into) const { return copy_part(file, 0, end_, into); }

int FlightLog::rewrite(Descriptor& file, const std::string& path) {
    drop_superseded();
    std::string draft = path + ".XXXXXX";
    Descriptor copy(mkostemp(draft.data(), O_CLOEXEC));
    if (!copy) return errno;
    hold_while_writing(copy);
    int error = 0;
    end_ = 0;
    for (Chunk& chunk : chunks_) {
        if (error == 0) error = copy_part(file, std::exchange(chunk.offset, end_), chunk.size, copy);
        end_ += chunk.size;
    }
    if (error == 0 && rename(draft.c_str(), path.c_str()) != 0) error = errno;
    if (error != 0) {
        unlink(draft.c_str());
        return error;
    }
    file = std::move(copy);
    end_after_drop_ = end_;
    return 0;
}

}  // namespace fulcrum::recording
