// Runs its arguments with perf_event_open failing, as it does in a default container.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <iterator>

#ifdef KILLS
constexpr unsigned verdict = SECCOMP_RET_KILL_PROCESS;
#else
constexpr unsigned verdict = SECCOMP_RET_ERRNO | EPERM;
#endif

int main(int /*argc*/, char** argv) {
    sock_filter steps[] = {
        {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
        {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, SYS_perf_event_open},
        {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
        {BPF_RET | BPF_K, 0, 0, verdict},
    };
    const sock_fprog filter = {std::size(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        return 1;
    execvp(argv[1], argv + 1);
    return 127;
}
