#include "collect/naming/jit_names.h"

#include <fcntl.h>
#include <fmt/core.h>

namespace fulcrum::collect {

JitNames::JitNames(int pid, int own_pid)
    : pid_(pid),
      folder_(open(proc_path(pid, "root/tmp").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
      map_(fmt::format("{}/perf-{}.map", folder_ ? fmt::format("/proc/self/fd/{}", folder_.get()) : "/tmp", own_pid)) {}

// An older V8 makes the file again for each worker.
JitNames::~JitNames() { remove_map(); }

void JitNames::remove_map() const {
    if (owns_map_) unlink(map_.path().c_str());
}

uint64_t JitNames::version(Nanos now) {
    // A JVM tells nobody when it compiles, but its code must first have been out of use for longer than this.
    constexpr Nanos life_of_java_names = 250 * millisecond;
    if (now > read_at_ + millisecond) {
        read_at_ = now;
        const bool was_empty = map_.code().version() == 0;
        map_.read_new_lines();
        // The JIT has it open by now, and so have we.
        if (was_empty && map_.code().version() != 0) remove_map();
        if (dump_) dump_->read_new_records();
    }
    return map_.code().version() + (dump_ ? dump_->code().version() : 0) + (java_ ? now / life_of_java_names : 0);
}

// A JIT maps its dump, to tell profilers where it is.
void JitNames::look_for_dump(Nanos now) {
    if (dump_ || now < next_look_) return;
    next_look_ = now + (between_looks_ = std::min(2 * between_looks_, 2 * second));
    for (const Mapping& mapping : read_mappings(pid_)) {
        if (!mapping.path.ends_with(".dump") || !file_name(mapping.path).starts_with("jit-")) continue;
        return dump_.emplace(binary::open_file_of_jit(proc_path(pid_, "root") + mapping.path)).read_new_records();
    }
}

std::vector<binary::JitPlace> JitNames::places_at(wire::Frame frame, Nanos now) {
    std::vector<binary::JitPlace> places = java_ ? java_->places_at(frame) : std::vector<binary::JitPlace>();
    if (!places.empty() || frame.module != 0) return places;
    look_for_dump(now);
    std::optional<binary::JitPlace> place = dump_ ? dump_->code().place_at(frame.address) : std::nullopt;
    if (!place) place = map_.code().place_at(frame.address);
    if (place) places.push_back(std::move(*place));
    return places;
}

}  // namespace fulcrum::collect
