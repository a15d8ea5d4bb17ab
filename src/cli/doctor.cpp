#include "cli/doctor.h"

#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <filesystem>

#include "base/failure.h"
#include "collect/launch/runtime_library.h"
#include "collect/machine.h"
#include "collect/metrics/device_gauges.h"
#include "collect/metrics/event_sampler.h"
#include "collect/metrics/machine_readings.h"
#include "unwind/python_layout.h"

namespace fulcrum::cli {
namespace {

struct Finding {
    std::string subject;
    std::string state;
    std::string cost = {};  // Empty when all is well.
    std::string fix = {};
};

Finding examine_ticks(const collect::TickSupport& ticks) {
    if (ticks.source == wire::TickSource::perf) return {"ticks", "perf events, at any frequency"};
    if (ticks.source == wire::TickSource::perf_only) {
        return {"ticks", "perf events alone, since timers interrupt system calls in kernels before 5.9",
                "[kernel] time has no callers, and threads of a few milliseconds are missed.",
                "boot Linux 5.9 or later"};
    }
    const collect::Refusal refusal = collect::explain_perf_refusal(ticks.perf_error);
    return {"ticks", "timers only, because " + refusal.cause,
            fmt::format("At most {} samples a second, and causal experiments cannot resolve rounds under about {} ms. "
                        "--pid does not work, "
                        "and static and Go programs are not sampled.",
                        second / collect::kernel_tick(), 4 * collect::kernel_tick() / millisecond),
            refusal.fix};
}

Finding examine_kernel_samples() {
    perf_event_attr event = collect::tick_event(second);
    event.exclude_kernel = 0;
    if (collect::open_perf_event(event, 0, -1))
        return {"kernel time", "shown by function and under its callers, also with --pid"};
    return {
        "kernel time",
        "user mode only, because kernel.perf_event_paranoid is " + read_line("/proc/sys/kernel/perf_event_paranoid"),
        "Kernel time is not divided by the kernel's functions. With --pid and in static programs, [kernel] time has no "
        "callers.",
        "sudo sysctl kernel.perf_event_paranoid=1"};
}

Finding examine_waits() {
    if (!collect::has_scheduler_statistics()) {
        return {"waiting time", "the kernel has no /proc/PID/schedstat", "Waiting time is not measured.",
                "boot a kernel built with CONFIG_SCHED_INFO"};
    }
    const std::string scope = read_line("/proc/sys/kernel/yama/ptrace_scope");
    if (scope.empty() || scope == "0" || (geteuid() == 0 && scope != "3")) {
        return {"waiting time", "measured, with stacks, except in processes that change user or forbid tracing"};
    }
    return {
        "waiting time", "kernel.yama.ptrace_scope is " + scope,
        scope == "1" ? "Waits have no stacks with --pid, or in processes that outlive their parents."
                     : "Waits have no stacks.",
        scope == "3" ? "remove that setting from /etc/sysctl.d and reboot" : "sudo sysctl kernel.yama.ptrace_scope=0"};
}

Finding examine_locked_memory() {
    rlimit limit = {};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (geteuid() == 0 || limit.rlim_cur == RLIM_INFINITY) return {"locked memory", "no limit"};
    const long per_processor = std::strtol(read_line("/proc/sys/kernel/perf_event_mlock_kb").c_str(), nullptr, 10);
    const size_t threads = (limit.rlim_cur + per_processor * 1024 * sysconf(_SC_NPROCESSORS_ONLN)) / page_size();
    const std::string state = fmt::format("enough for perf events on {} threads at once", threads);
    constexpr size_t plenty = 2000;
    if (threads >= plenty) return {"locked memory", state};
    return {"locked memory", state, "Further threads tick by timer, which is coarser.",
            "sudo sysctl kernel.perf_event_mlock_kb=8192"};
}

Finding examine_quota() {
    const auto quota = collect::processor_quota();
    if (!quota) return {"processor quota", "none"};
    return {"processor quota", fmt::format("{:.1f} processors", *quota),
            "Causal pauses spin and use the quota up, so gains can be understated.",
            fmt::format("taskset -c 0-{} fulcrum causal ...", std::max(static_cast<int>(*quota) - 1, 0))};
}

Finding examine_hyperthreads() {
    if (!collect::has_sibling_hyperthreads()) return {"hyperthreads", "off"};
    return {"hyperthreads", "on", "A causal pause slows the thread that shares its core, which blurs small gains.",
            "echo off | sudo tee /sys/devices/system/cpu/smt/control"};
}

void examine_plugins(const std::string& folder, std::vector<Finding>& findings) {
    struct Plugin {
        const char* name;
        const char* subject;
        const char* package;  // That has the headers which it needs, if any.
        const char* note = "";
    };
    for (const Plugin plugin : {Plugin{"openmpi", "Open MPI", "libopenmpi-dev"},
                                {"mpich", "MPICH", "libmpich-dev"},
                                {"mpi-abi", "MPI's standard ABI", "libopenmpi-dev"},
                                {"ompt", "LLVM's OpenMP", "libomp-dev"},
                                {"gomp", "GCC's OpenMP", nullptr},
                                {"kokkos", "Kokkos", nullptr},
                                {"python", "Python", nullptr},
                                {"opencl", "OpenCL", "opencl-c-headers", "; has run on an NVIDIA H200"},
                                {"cuda", "CUDA", "nvidia-cuda-toolkit", "; has run on an NVIDIA H200"},
                                {"hip", "HIP and HSA", "libamdhip64-dev", "; has never run on a real GPU"},
                                {"nccl", "NCCL and RCCL", nullptr, "; NCCL has run on one GPU, and RCCL never"},
                                {"nvtx", "NVTX", nullptr},
                                {"user-api", "rocprof-sys API", nullptr},
                                {"roctx", "ROCTx", nullptr, "; has never run with AMD's own library"}}) {
        const bool is_python = plugin.name == std::string_view("python");
        if (std::filesystem::exists(fmt::format("{}/libfulcrum-{}.so", folder, plugin.name))) {
            findings.push_back({plugin.subject, is_python
                                                    ? fmt::format("plugin built, for CPython {}", unwind::known_pythons)
                                                    : std::string("plugin built") + plugin.note});
        } else {
            findings.push_back({plugin.subject,
                                plugin.package != nullptr
                                    ? "no plugin, since its headers were missing when fulcrum was built"
                                    : "its plugin is missing",
                                "Traces and experiments see it only as ordinary code.",
                                plugin.package != nullptr
                                    ? fmt::format("sudo apt-get install {}, and build fulcrum again", plugin.package)
                                    : "install fulcrum again"});
        }
    }
}

std::vector<std::string> those_that_work(std::vector<std::string> events) {
    std::erase_if(events, [](const std::string& name) {
        try {
            return collect::usable_events({name}).empty();
        } catch (const Failure&) {
            return true;
        }
    });
    return events;
}

void examine_events(std::vector<Finding>& findings) {
    const auto software = those_that_work(
        {"task-clock", "page-faults", "minor-faults", "major-faults", "context-switches", "cpu-migrations"});
    findings.push_back({"software events", fmt::format("{}", fmt::join(software, ", "))});
    auto hardware =
        those_that_work({"cycles", "instructions", "branches", "branch-misses", "cache-references", "cache-misses",
                         "ref-cycles", "stalled-cycles-frontend", "stalled-cycles-backend"});
    if (hardware.empty())
        return findings.push_back({"hardware events", "none, as in most virtual machines",
                                   "--events takes only software events.",
                                   "run on the hardware, or have the hypervisor pass its counters through"});
    std::ranges::copy(collect::event_tables(), std::back_inserter(hardware));
    findings.push_back({"hardware events", fmt::format("{}", fmt::join(hardware, ", "))});
}

Finding examine_gpus() {
    std::set<std::string> names;
    for (const recording::DeviceReading& reading : collect::DeviceGauges().read()) names.insert(reading.device);
    return {"GPUs",
            names.empty() ? "no driver of NVIDIA's or AMD's answers" : fmt::format("{}", fmt::join(names, "; "))};
}

Finding examine_energy() {
    if (collect::MachineReadings().read().contains(recording::Metric::energy)) return {"energy", "read from RAPL"};
    const bool exists = std::filesystem::exists("/sys/class/powercap/intel-rapl:0");
    return {"energy", exists ? "only root may read it" : "this machine has no RAPL counters",
            "The metrics have no energy.",
            exists ? "sudo chmod a+r /sys/class/powercap/intel-rapl:*/energy_uj"
                   : "run on the hardware, after `sudo modprobe intel_rapl_msr`"};
}

Finding examine_debug_info() {
    const char* servers = std::getenv("DEBUGINFOD_URLS");
    if (servers != nullptr && *servers != '\0')
        return {"debug info", fmt::format("fetched from {} when it is not installed", servers)};
    return {"debug info", "only what is installed, since DEBUGINFOD_URLS is not set",
            "System libraries without their debug packages show exported functions only, and no lines.",
            "export DEBUGINFOD_URLS=https://debuginfod.elfutils.org/"};
}

}  // namespace

bool examine_machine(present::TextWriter& out) {
    utsname system = {};
    uname(&system);
    out.heading(fmt::format("fulcrum {} on Linux {}, {} processors, as user {}", FULCRUM_VERSION, system.release,
                            sysconf(_SC_NPROCESSORS_ONLN), geteuid()));
    bool usable = true;
    std::vector<Finding> findings;
    try {
        findings.push_back({"runtime", collect::RuntimeLibrary().path()});
    } catch (const Failure& failure) {
        usable = false;
        findings.push_back(
            {"runtime", failure.what(), "Nothing can be recorded.", "cmake --install build --prefix DIR"});
    }
    const collect::TickSupport ticks = collect::probe_ticks();
    findings.push_back(examine_ticks(ticks));
    if (ticks.event) findings.insert(findings.end(), {examine_kernel_samples(), examine_locked_memory()});
    findings.insert(findings.end(), {examine_waits(), examine_quota(), examine_hyperthreads(), examine_debug_info()});
    if (ticks.event) examine_events(findings);
    findings.push_back(examine_energy());
    findings.push_back(examine_gpus());
    if (usable) examine_plugins(collect::RuntimeLibrary().folder(), findings);

    out.line();
    for (const Finding& finding : findings) {
        out.paragraph(fmt::format("{:<8} {:<16} ", finding.cost.empty() ? "ok" : "limited", finding.subject),
                      finding.state);
        if (finding.cost.empty()) continue;
        out.paragraph(fmt::format("{:>25} ", "cost:"), finding.cost);
        out.paragraph(fmt::format("{:>25} ", "fix:"), finding.fix);
    }
    return usable;
}

}  // namespace fulcrum::cli
