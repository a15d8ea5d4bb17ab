#include "runtime/trace/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/descriptor_path.h"
#include "runtime/memory.h"

namespace fulcrum::runtime {
namespace {

// Objects that this process has named. One that is pushed out is only named again.
std::array<std::atomic<uint64_t>, 512> named;

}  // namespace

// The kernel is asked at each call, because a descriptor can be closed and reused in ways that no wrapper sees.
uint64_t file_object(int descriptor, bool fresh) {
    if (descriptor < 0 || !has_room()) return 0;
    const uint64_t began = wire::read_ticks();
    struct stat status = {};
    if (raw_syscall(SYS_fstat, descriptor, &status) != 0) return 0;
    const std::array<uint64_t, 4> identity = {status.st_dev, status.st_ino, static_cast<uint64_t>(descriptor),
                                              process.key};
    const uint64_t object = hash_bytes(identity.data(), sizeof identity);
    std::atomic<uint64_t>& known = named[object % named.size()];
    if (fresh || known != object) {
        std::array<char, wire::longest_text> path;
        const long size =
            raw_syscall(SYS_readlinkat, AT_FDCWD, path_of_descriptor(descriptor).data(), path.data(), path.size());
        if (emit(wire::FileNamed{object}, 0, std::as_bytes(std::span(path.data(), std::max(size, 0L))))) known = object;
    }
    emit_pause_since(began);
    return object;
}

void forget_named_files() {
    for (std::atomic<uint64_t>& known : named) known.store(0, std::memory_order_relaxed);
}

uint64_t path_object(const char* path) {
    if (!is_readable(as_object(path) / least_page_size * least_page_size)) return 0;
    const EventPart text = text_part(path);
    const uint64_t object = hash_bytes(text.data(), text.size());
    emit(wire::FileNamed{object}, 0, text);
    return object;
}

}  // namespace fulcrum::runtime
