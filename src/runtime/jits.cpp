#include "runtime/jits.h"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>

#include "runtime/plugins/dynamic_tables.h"
#include "runtime/plugins/host.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

constinit unwind::Hotspot hotspot = {};
constinit std::atomic<bool> has_hotspot = false;

class JvmSymbols final : public unwind::Hotspot::Symbols {
public:
    explicit JvmSymbols(wire::Library library) : library_(library) {}
    uint64_t address_of(const char* name) const override {
        return reinterpret_cast<uint64_t>(find_symbol(library_, name));
    }

private:
    wire::Library library_;
};

bool has_part(const char* text, std::string_view part) {
    for (std::string_view rest = text != nullptr ? text : ""; !rest.empty(); rest.remove_prefix(1)) {
        if (rest.starts_with(part)) return true;
    }
    return false;
}

// Its own log would be lost, and a snapshot opens only under the flags that it was made with.
bool minds_flags(const char* options) {
    return has_part(options, "--prof") || has_part(options, "--perf") || has_part(options, "snapshot") ||
           has_part(options, "--log-code") || has_part(options, "--log-all") || has_part(options, "--logfile") ||
           has_part(options, "--jitless") || has_part(options, "sea-config") || has_part(options, "build-sea");
}

}  // namespace

const unwind::Hotspot* adopted_hotspot() { return has_hotspot.load(std::memory_order_acquire) ? &hotspot : nullptr; }

void adopt_hotspot(wire::Library library) {
    unwind::OwnMemory memory;
    const std::optional<unwind::Hotspot> found = unwind::Hotspot::read(memory, JvmSymbols(library));
    if (!found)
        return warn({"has a JVM that fulcrum cannot read, so its methods are not named. Use HotSpot 17 to 25."});
    hotspot = *found;
    has_hotspot.store(true, std::memory_order_release);
    // Without it the compilers keep lines only for safepoints, and time goes to the wrong inlined method.
    if (const uint64_t flag = hotspot.flag_called(memory, "DebugNonSafepoints")) *reinterpret_cast<bool*>(flag) = true;
}

void ask_node_for_map(char** words) {
    // Under another name it may be an application with a snapshot inside.
    const std::string_view program = process.program_path.data();
    if ((!program.ends_with("/node") && !program.ends_with("/nodejs")) || !recording()) return;
    if (process.control().period == 0 || process.control().causal) return;
    for (; *words != nullptr; ++words) {
        if (minds_flags(*words)) return;
    }
    // V8 aborts if it cannot make the file.
    constexpr std::string_view stem = "/tmp/perf-";
    std::array<char, 32> path = {};
    char* end = std::to_chars(std::ranges::copy(stem, path.data()).out, &path.back(), process.pid).ptr;
    std::ranges::copy(std::string_view(".map"), end);
    const auto set_flags =
        reinterpret_cast<void (*)(const char*)>(next_dlsym()(RTLD_DEFAULT, "_ZN2v82V818SetFlagsFromStringEPKc"));
    ThreadBlock* block = enabled_thread();
    if (set_flags == nullptr || block == nullptr || minds_flags(wire::find_variable(environ, "NODE_OPTIONS"))) return;
    const long file = raw_syscall(SYS_openat, AT_FDCWD, path.data(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return;
    raw_syscall(SYS_close, file);
    // The first turns on a log too. "+" makes that a nameless file, where /dev/null would send it to standard output.
    set_flags("--perf-basic-prof --interpreted-frames-native-stack --no-logfile-per-isolate --logfile=+");
    const InternalScope internal;
    block->ring->write(wire::JitMapAsked{});
}

}  // namespace fulcrum::runtime
