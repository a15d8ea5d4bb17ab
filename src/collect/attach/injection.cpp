#include "collect/attach/injection.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <filesystem>
#include <thread>

#include "base/clock.h"
#include "base/failure.h"
#include "binary/symbol_table.h"
#include "collect/attach/safe_point.h"
#include "collect/attach/standstill.h"
#include "collect/naming/modules.h"
#include "wire/executable.h"
#include "wire/plugins/host.h"
#include "wire/tick_source.h"

namespace fulcrum::collect {
namespace {

constexpr const char* instead = "Launch the program under fulcrum, or use `fulcrum sample --pid`.";

// Each try stops the program for a moment, so they grow rarer.
class Tries {
public:
    bool next() {
        if (count_++ != 0) rest(std::min<Nanos>(count_ * count_ * 100 * microsecond, 200 * millisecond));
        return elapsed() < 5 * second;
    }
    Nanos elapsed() const { return read_clock() - began_; }
    // For a thread that has to get a processor, or to leave the kernel.
    Nanos patience_for_stop() const { return std::min<Nanos>((4 + count_) * millisecond, 100 * millisecond); }

    static void rest(Nanos length) { std::this_thread::sleep_for(std::chrono::nanoseconds(length)); }

private:
    Nanos began_ = read_clock();
    uint64_t count_ = 0;
};

// Another guardian may be at work on the same process. A socket's name is free again when its owner dies.
Descriptor take_turn_at(int pid) {
    wire::Ticket name = {};
    fmt::format_to_n(name.socket_name.data(), name.socket_name.size(), "fulcrum-attach-{}", pid);
    const wire::SocketAddress address(name);
    Descriptor turn(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    for (Tries tries; tries.next();) {
        if (bind(turn.get(), reinterpret_cast<const sockaddr*>(&address.address), address.size) == 0) return turn;
    }
    throw Failure("Another fulcrum is attaching to it, or leaving it.");
}

void check_machine() {
    utsname system = {};
    uname(&system);
    // Until then ptrace did not tell of a thread's restartable sequence.
    if (strverscmp(system.release, "5.13") < 0) throw Failure("That needs Linux 5.13. {}", instead);
    if (const char* why = why_no_errands()) throw Failure("That is not possible, since {}. {}", why, instead);
}

// Such a program would lose the signals that the runtime holds back for it.
int tick_signal_for(const Target& target) {
    const auto bit_of = [](int signal) { return uint64_t{1} << (signal - 1); };
    std::error_code ignored;
    uint64_t read = 0;
    for (const auto& entry : std::filesystem::directory_iterator(proc_path(target.some_thread(), "fd"), ignored)) {
        if (std::filesystem::read_symlink(entry, ignored) != "anon_inode:[signalfd]") continue;
        const std::string text =
            read_file(proc_path(target.some_thread(), "fdinfo/" + entry.path().filename().string())).value_or("");
        read |= std::strtoull(std::string(field_of(text, "sigmask")).c_str(), nullptr, 16);
    }
    const bool reads_usual = (read & bit_of(wire::usual_tick_signal)) != 0;
    return reads_usual && (read & bit_of(wire::spare_tick_signal)) == 0 ? wire::spare_tick_signal
                                                                        : wire::usual_tick_signal;
}

wire::Errand errand_to_load(const std::vector<MappedFile>& files, const std::string& name, size_t copies) {
    const auto libc = std::ranges::find_if(files, &MappedFile::is_libc);
    if (libc == files.end())
        throw Failure(
            "It is statically linked or has another libc than glibc, or that file has been replaced. Use `fulcrum "
            "sample --pid`, or for a replaced file sudo.");
    const auto address_of = [&](const char* symbol) {
        const auto found = binary::exported_symbol(*libc->file, symbol);
        if (!found) throw Failure("That needs glibc 2.34 in the process. {}", instead);
        return libc->bias + found->start;
    };
    wire::Errand errand = {.dlopen = address_of("dlopen"),
                           .dlerror = address_of("dlerror"),
                           .errno_location = address_of("__errno_location")};
    name.copy(errand.file_name.data(), errand.file_name.size() - 1);
    // The loader takes a path that it has seen before for the same library, so each copy spells it in its own way.
    const std::string folder = wire::injected_prefix + std::string(copies + 1, '/') + "fd/";
    constexpr size_t longest_number = 11;
    if (folder.size() + longest_number > errand.path.size())
        throw Failure("It has too many copies of fulcrum's runtime. Restart it.");
    folder.copy(errand.path.data(), folder.size());
    return errand;
}

// The thread is on its errand, and would finish that alone: with nothing to load, if the path is not complete.
void see_through_loading(const Target& target, Standstill& standstill, int tid, uint64_t stub, uint64_t place_of_number,
                         std::span<const uint8_t> library) {
    std::string problem = "it could not map a stack";
    for (bool is_entry = true;; is_entry = !is_entry) {
        const std::optional<HaltedThread> thread = standstill.next_system_call(tid);
        if (!thread) throw TargetGone();
        const uint64_t place = thread->registers()[unwind::program_counter] - stub;
        if (place == ErrandStub::has_file() && !is_entry) {
            const std::string number = std::to_string(thread->result());
            const Descriptor file(open(proc_path(tid, "fd/" + number).c_str(), O_WRONLY | O_CLOEXEC));
            const bool is_filled = file && write(file.get(), library.data(), library.size()) == std::ssize(library);
            problem = is_filled ? ""
                                : "it could not make a file in memory: " +
                                      error_text(thread->result() < 0 ? static_cast<int>(-thread->result()) : errno);
            if (is_filled) target.write(place_of_number, std::as_bytes(std::span(number)));
        } else if (place == ErrandStub::has_loaded() || place == ErrandStub::is_leaving()) {
            if (problem.empty() && thread->argument(1) != 0) problem = target.text_at(thread->argument(1));
            if (problem.empty()) return;
            throw Failure(
                "It could not load fulcrum's runtime ({}). That needs /proc, and a glibc as new as the one that "
                "fulcrum was built for. {}",
                problem, instead);
        }
    }
}

// Sends one thread, and has `see_through` follow it. False if none was at a safe point.
bool try_errand(const Target& target, SafePoints& safe, const wire::Errand& errand, const Tries& tries,
                const std::function<void(Standstill&, int tid, uint64_t place)>& see_through = {}) {
    Standstill standstill(target, target.place_of_stub());
    if (!standstill.stop(tries.patience_for_stop())) return false;
    HaltedThread* thread = safe.choose(standstill.threads(), tries.elapsed() > second);
    const uint64_t place = thread != nullptr ? standstill.send(*thread, errand) : 0;
    if (place != 0 && see_through) see_through(standstill, thread->tid(), place);
    return place != 0;
}

// One of fulcrum's libraries.
class Library {
public:
    // A copy serves one mode, since calls that began in an earlier recording may end in this one.
    Library(const std::string& path, const std::string& mode) : file_(binary::ElfFile::open(path)) {
        if (!file_) throw Failure("{} cannot be read.", path);
        name_ = fmt::format("{}:{}:{}", file_name(path), mode, binary::to_hex(file_->build_id()));
    }

    bool is_at(const std::string& mapped_path) const { return mapped_path.find(name_) != std::string::npos; }

    // 0 if the process has no copy.
    uint64_t address_of(const Target& target, const char* symbol) const {
        const auto copy = std::ranges::find_if(target.mappings(), [&](const Mapping& one) { return is_at(one.path); });
        return copy != target.mappings().end() ? copy->start + binary::exported_symbol(*file_, symbol).value().start
                                               : 0;
    }

    bool try_loading(const Target& target, const std::vector<MappedFile>& files, SafePoints& safe,
                     const Tries& tries) const {
        const auto earlier = std::ranges::count_if(target.mappings(), [](const Mapping& one) {
            return one.offset == 0 && one.path.starts_with(injected_runtime);
        });
        const wire::Errand errand = errand_to_load(files, name_, earlier);
        const uint64_t stub = target.place_of_stub();
        return try_errand(target, safe, errand, tries, [&](Standstill& standstill, int tid, uint64_t place) {
            see_through_loading(target, standstill, tid, stub,
                                place + offsetof(wire::Errand, path) + std::strlen(errand.path.data()), file_->image());
        });
    }

private:
    std::unique_ptr<binary::ElfFile> file_;
    std::string name_;
};

wire::Errand errand_to_gather(const Target& target, const wire::Mailbox& mailbox, const HaltedThread& thread) {
    wire::Errand errand = {.function = reinterpret_cast<uint64_t>(mailbox.run)};
    const auto holding = [&](uint64_t address) {
        return std::ranges::upper_bound(target.mappings(), address, {}, &Mapping::end);
    };
    // glibc keeps a thread's descriptor at the top of its stack, unless that is the first thread of a program.
    const auto home = holding(thread.thread_pointer());
    if (thread.tid() == target.pid() && holding(thread.registers()[unwind::stack_pointer]) != home) return errand;
    errand.stack_top = thread.thread_pointer();
    if (home != target.mappings().end()) errand.stack_size = saturating_sub(errand.stack_top, home->start);
    return errand;
}

wire::Verdict await_gathering(const Target& target, uint64_t mailbox, size_t sent) {
    for (const Nanos deadline = read_clock() + 10 * second; read_clock() < deadline; Tries::rest(200 * microsecond)) {
        const auto now = target.value_at<wire::Mailbox>(mailbox);
        if (now.present == 0 && now.gathering.arrived % wire::Gathering::called_off == sent)
            return now.gathering.verdict != wire::Verdict::none ? now.gathering.verdict : wire::Verdict::again;
    }
    throw Failure("Its threads did not answer within 10 s.");
}

wire::Verdict gather(Target& target, uint64_t mailbox, wire::Gathering gathering, const Tries& tries) {
    target.read_mappings_again();
    size_t sent = 0;
    {
        Standstill standstill(target, target.place_of_stub());
        if (!standstill.stop(tries.patience_for_stop())) return wire::Verdict::again;
        const auto state = target.value_at<wire::Mailbox>(mailbox);
        const std::vector<HaltedThread*> threads = standstill.threads();
        gathering.threads = threads.size();
        if (state.present != 0 ||
            !target.write(mailbox + offsetof(wire::Mailbox, gathering), std::as_bytes(std::span(&gathering, 1))))
            return wire::Verdict::again;
        for (HaltedThread* thread : threads)
            sent += standstill.send(*thread, errand_to_gather(target, state, *thread)) != 0 ? 1 : 0;
    }
    return await_gathering(target, mailbox, sent);
}

[[noreturn]] void give_up(const char* purpose) {
    throw Failure(
        "For 5 s there was no moment at which it could safely {}: a thread was in the loader, the allocator, a signal "
        "handler or the kernel, or was not made by pthread_create.",
        purpose);
}

// Returns the mailbox of one that is recording, if there is one.
std::optional<wire::Mailbox> tidy(Target& target) {
    for (const RuntimeCopy& copy : target.runtimes()) {
        for (Tries tries;;) {
            const auto state = target.value_at<wire::Mailbox>(copy.mailbox);
            if (state.is_in_use == 0) break;
            if (target.is_recording(state)) return state;
            if (!tries.next()) give_up("be rid of fulcrum's probes and wrappers");
            gather(target, copy.mailbox, {wire::Purpose::leave}, tries);
        }
    }
    return std::nullopt;
}

void send_on_sequel(Target& target, uint64_t mailbox) {
    const wire::Errand errand = {
        .function = reinterpret_cast<uint64_t>(target.value_at<wire::Mailbox>(mailbox).gathering.sequel)};
    if (errand.function == 0) return;
    const std::vector<MappedFile> files = target.files();
    SafePoints safe(target, files);
    for (Tries tries; tries.next();) {
        if (try_errand(target, safe, errand, tries)) return;
    }
    give_up("start the tracing of Python");
}

bool has_python(const std::vector<MappedFile>& files) {
    return std::ranges::any_of(
        files, [](const MappedFile& one) { return binary::exported_symbol(*one.file, "_PyRuntime").has_value(); });
}

}  // namespace

void make_join(int pid, const Injection& injection) {
    check_machine();
    const Descriptor turn = take_turn_at(pid);
    Target target(pid);
    if (wire::classify_executable(proc_path(target.some_thread(), "exe").c_str()) == wire::ExecutableKind::go)
        throw Failure("It is a Go program, which would not survive fulcrum's runtime. Use `fulcrum sample --pid`.");
    const std::vector<MappedFile> files = target.files();
    const Library runtime(injection.runtime_path, injection.mode);
    std::optional<Library> plugin;
    if (injection.traces_python && has_python(files))
        plugin.emplace(std::filesystem::path(injection.runtime_path).replace_filename(injected_plugin), "trace");
    wire::Gathering gathering = {
        .purpose = wire::Purpose::join, .tick_signal = tick_signal_for(target), .ticket = injection.ticket};
    injection.runtime_path.copy(gathering.runtime_path.data(), gathering.runtime_path.size() - 1);

    std::optional<SafePoints> safe;
    for (Tries tries; tries.next(); target.read_mappings_again()) {
        if (const auto recording = tidy(target)) {
            if (std::memcmp(&recording->gathering.ticket, &injection.ticket, sizeof injection.ticket) == 0) return;
            throw Failure("Another fulcrum is recording it. End that first.");
        }
        const std::vector<RuntimeCopy> copies = target.runtimes();
        const auto copy = std::ranges::find_if(copies, [&](const RuntimeCopy& one) { return runtime.is_at(one.path); });
        if (plugin)
            gathering.python_plugin = reinterpret_cast<void*>(plugin->address_of(target, wire::start_plugin_symbol));
        if (copy == copies.end() || (plugin && gathering.python_plugin == nullptr)) {
            if (!safe) safe.emplace(target, files);
            if ((copy == copies.end() ? runtime : *plugin).try_loading(target, files, *safe, tries)) tries = {};
        } else if (target.value_at<wire::Mailbox>(copy->mailbox).is_ready != 0) {
            const wire::Verdict verdict = gather(target, copy->mailbox, gathering, tries);
            if (verdict == wire::Verdict::done) return send_on_sequel(target, copy->mailbox);
            if (verdict == wire::Verdict::unreachable)
                throw Failure(
                    "It could not reach fulcrum's socket, or map the shared memory. Check its limits and its sandbox, "
                    "or use `fulcrum sample --pid`.");
        }
    }
    give_up("take in fulcrum's runtime");
}

void make_leave(int pid) {
    const Descriptor turn = take_turn_at(pid);
    Target target(pid);
    tidy(target);
}

}  // namespace fulcrum::collect
