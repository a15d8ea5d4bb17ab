#include "runtime/jits.h"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/descriptor_path.h"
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

// V8's own logs would be lost, and a snapshot opens only under the flags that it was made with.
bool minds_flags(const char* options) {
    return std::ranges::any_of(
        std::array{"--prof", "--perf", "--log", "--ll", "snapshot", "jitless", "sea-config", "-sea"},
        [=](const char* part) { return has_part(options, part); });
}

// Node's own options come before the script. A word that follows one of them may be its value.
bool any_option_minds_flags(char** words) {
    for (bool may_be_value = false; *words != nullptr && *++words != nullptr;) {
        const bool is_option = (*words)[0] == '-';
        if (!is_option && !may_be_value) break;
        if (is_option && minds_flags(*words)) return true;
        may_be_value = is_option && !has_part(*words, "=");
    }
    return minds_flags(wire::find_variable(environ, "NODE_OPTIONS"));
}

// V8 aborts if it cannot make the file.
bool make_perf_map() {
    const DescriptorPath path = numbered_path("/tmp/perf-", process.pid, ".map");
    const long file = raw_syscall(SYS_openat, AT_FDCWD, path.data(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return file >= 0 && raw_syscall(SYS_close, file) == 0;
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
    if (!process.control().asks_node_for_map || any_option_minds_flags(words)) return;
    const auto set_flags =
        reinterpret_cast<void (*)(const char*)>(next_dlsym()(RTLD_DEFAULT, "_ZN2v82V818SetFlagsFromStringEPKc"));
    ThreadBlock* block = enabled_thread();
    if (set_flags == nullptr || block == nullptr || !make_perf_map()) return;
    // The first turns on a log too. "+" makes that a nameless file, where /dev/null would send it to standard output.
    set_flags("--perf-basic-prof --interpreted-frames-native-stack --no-logfile-per-isolate --logfile=+");
    const InternalScope internal;
    block->ring->write(wire::JitMapAsked{});
}

}  // namespace fulcrum::runtime
