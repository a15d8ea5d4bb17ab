// Names one process's code that is in no module: from its JVM's memory, its jitdump file, or its perf map.
#pragma once

#include "binary/jit_dump.h"
#include "binary/jit_map.h"
#include "collect/naming/java_names.h"

namespace fulcrum::collect {

class JitNames {
public:
    // `own_pid` is as the process sees it.
    JitNames(int pid, int own_pid);
    ~JitNames();
    JitNames(const JitNames&) = delete;
    JitNames& operator=(const JitNames&) = delete;

    int pid() const { return pid_; }
    void adopt(const unwind::Hotspot& java) { java_.emplace(java, pid_); }
    const unwind::Hotspot* hotspot() const { return java_ ? &java_->layout() : nullptr; }
    // The map was made for fulcrum alone, so its file is removed.
    void own_map() { owns_map_ = true; }

    // Catches up with the files. What was named under another version may be other code by now.
    uint64_t version(Nanos now);
    // The same only while it is the same code, and much quicker to find than its names. 0 if it is not known.
    uint64_t identity_at(wire::Frame frame, Nanos now) { return java_ ? java_->identity_at(frame, now) : 0; }
    // Innermost inlined function first. None if it has no name.
    std::vector<binary::JitPlace> places_at(wire::Frame frame, Nanos now);

private:
    void look_for_dump(Nanos now);
    void remove_map() const;

    int pid_;
    Descriptor folder_;  // Its own /tmp, which can then be reached after it has ended.
    binary::JitMap map_;
    bool owns_map_ = false;
    std::optional<binary::JitDump> dump_;
    std::optional<JavaNames> java_;
    Nanos read_at_ = 0;
    Nanos next_look_ = 0;
    Nanos between_looks_ = 10 * millisecond;
};

}  // namespace fulcrum::collect
