// A tick may come at any instruction, and some are too rare for sampling to find. So this steps through a program,
// notes each call and return, and holds the walk at every instruction against them.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <map>

#include "binary/unwind_table.h"
#include "collect/attach/halted_thread.h"
#include "collect/attach/target.h"
#include "collect/remote/remote_memory.h"
#include "support/expect.h"
#include "support/processor.h"
#include "support/profiling.h"
#include "unwind/walker.h"

namespace fulcrum::testing {
namespace {

// A program from its first SIGSTOP to its second.
class SteppedProgram final : public unwind::Space {
public:
    explicit SteppedProgram(const Path& program) : pid_(start(program)), memory_(pid_) {
        EXPECT_EQ(next_stop(PTRACE_CONT), SIGSTOP);
        files_ = collect::Target(pid_).files();
        for (const collect::MappedFile& mapped : files_) tables_.emplace_back(*mapped.file);
    }
    ~SteppedProgram() {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }

    bool step() {
        const int signal = next_stop(PTRACE_SINGLESTEP);
        EXPECT_TRUE(signal == SIGTRAP || signal == SIGSTOP) << signal;
        return signal == SIGTRAP;
    }
    unwind::Registers registers() const { return collect::HaltedThread(pid_).registers(); }

    // Outermost first.
    std::vector<uint64_t> return_addresses(const unwind::Registers& registers) {
        std::array<wire::Frame, 64> frames = {};
        std::vector<uint64_t> addresses;
        for (size_t i = unwind::walk(registers, *this, *cache_, frames).depth; --i != 0;)
            addresses.push_back(frames[i].address + 1 + (frames[i].module ? files_[frames[i].module - 1].bias : 0));
        return addresses;
    }

    std::string name_of(uint64_t address) {
        const unwind::Code code = locate(address);
        return fmt::format("{}+{:#x}", code.module ? file_name(files_[code.module - 1].path) : "", address - code.bias);
    }

    unwind::Code locate(uint64_t address) override {
        for (size_t i = 0; i < files_.size(); ++i) {
            if (address >= files_[i].code.start && address < files_[i].code.end)
                return {static_cast<uint16_t>(i + 1), files_[i].bias, files_[i].bias};
        }
        return {};
    }
    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& code, uint64_t address) override {
        return tables_[code.module - 1].find(address);
    }
    // As in the collector, which knows what is code. The bytes before a pointer to data differ from run to run.
    bool is_return_address(uint64_t address) override {
        return locate(address).module != 0 && Space::is_return_address(address);
    }

private:
    static int start(const Path& program) {
        const int pid = fork();
        if (pid == 0) {
            // Out of reach of a terminal's signals, each of which would stop it.
            setsid();
            if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0) execl(program.c_str(), program.c_str(), nullptr);
            _exit(1);
        }
        waitpid(pid, nullptr, 0);
        return pid;
    }

    // The signal, or 0 if it has ended.
    int next_stop(__ptrace_request request) {
        int status = 0;
        ptrace(request, pid_, nullptr, nullptr);
        waitpid(pid_, &status, 0);
        memory_.refresh();
        return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    }

    bool read_elsewhere(uint64_t address, uint64_t& value) override { return memory_.read(address, value); }

    int pid_;
    collect::RemoteMemory memory_;
    std::vector<collect::MappedFile> files_;
    std::deque<binary::UnwindTable> tables_;
    std::unique_ptr<unwind::RuleCache> cache_ = std::make_unique<unwind::RuleCache>();
};

// Where the step from `before` to `now` will return to, if it was a call.
std::optional<uint64_t> call_between(const unwind::Registers& before, const unwind::Registers& now,
                                     unwind::Memory& memory) {
    using namespace unwind;
    constexpr uint64_t longest_call = has_link_register ? 4 : 8;
    if (now[stack_pointer] != before[stack_pointer] - pushed_by_call) return std::nullopt;
    const uint64_t back = has_link_register ? now[link_register] : memory.word_at(now[stack_pointer]);
    const bool follows = back > before[program_counter] && back <= before[program_counter] + longest_call;
    return follows && ends_in_call(memory.word_at(back - 8)) ? std::optional(back) : std::nullopt;
}

void expect_true_stacks(const Path& path) {
    SteppedProgram program(path);
    unwind::Registers before = program.registers();
    std::vector<uint64_t> expected = program.return_addresses(before);
    ASSERT_GE(expected.size(), 3);
    std::map<std::string, Words> wrong;
    size_t deepest = 0;
    while (program.step()) {
        const unwind::Registers now = program.registers();
        if (const auto back = call_between(before, now, program)) expected.push_back(*back);
        if (now[unwind::program_counter] == expected.back()) expected.pop_back();
        if (const std::vector<uint64_t> walked = program.return_addresses(now); walked != expected) {
            Words& names = wrong[program.name_of(now[unwind::program_counter])] = {};
            for (const uint64_t address : walked) names.push_back(program.name_of(address));
        }
        deepest = std::max(deepest, expected.size());
        before = now;
    }
    EXPECT_GE(deepest, 8);
    EXPECT_TRUE(wrong.empty()) << fmt::format("At these places the walk gave:\n{}", fmt::join(wrong, "\n"));
}

TEST(Unwind, StackIsTrueAtEveryInstruction) {
    const std::string source = R"(
        #include <alloca.h>
        #include <signal.h>
        #include <stdlib.h>
        #include <time.h>
        #include <unistd.h>
        #define OWN __attribute__((noipa))
        int without_table(int), calls_without_table(int (*)(int));
        OWN int leaf(int x) { return x + lrand48(); }
        OWN int in_vdso(int x) { return x + clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){}); }
        OWN int tail(int x) { return leaf(x * 3); }
        OWN int compare(const void* a, const void* b) { return tail(*(int*)a) - without_table(*(int*)b); }
        OWN int sort(int count) {
            int* numbers = alloca(count * sizeof(int));
            for (int i = 0; i < count; ++i) numbers[i] = i % 2;
            qsort(numbers, count, sizeof(int), compare);
            return numbers[0];
        }
        int main(void) {
            const int self = getpid();
            kill(self, SIGSTOP);
            const int result = sort(3) + without_table(2) + calls_without_table(in_vdso);
            kill(self, SIGSTOP);
            return result;
        })";
    const std::string bare = R"(
        int without_table(int x) {
            volatile int local[12];
            local[x & 7] = x;
            return local[x & 7];
        }
        __attribute__((optimize("no-omit-frame-pointer"))) int calls_without_table(int (*function)(int)) {
            return function(1) + function(2);
        })";
    for (const Words& flags : {Words{"-fno-omit-frame-pointer"}, Words{"-fomit-frame-pointer"}, Words{guarded_code}}) {
        SCOPED_TRACE(flags[0]);
        const Path object = build_text(
            "bare.c", bare, Words{"gcc", "-O2", "-c", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"} + flags);
        expect_true_stacks(build_text("stepped.c", source, Words{"gcc", "-O2", "-Wl,-z,lazy"} + flags, {object}));
    }
}

}  // namespace
}  // namespace fulcrum::testing
