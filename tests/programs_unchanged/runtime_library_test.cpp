#include <set>
#include <sstream>

#include "support/expect.h"
#include "support/processor.h"

namespace fulcrum::testing {
namespace {

// The causal one has all of the plain one's code, and more.
Path runtime_path() { return fulcrum_path().parent_path().parent_path() / "lib/fulcrum/libfulcrum-runtime-causal.so"; }

TEST(RuntimeLibrary, ImportsOnlyWhatIsSafeInsideAnotherProgram) {
    std::set<std::string> allowed = {"__environ",
                                     "environ",
                                     "__errno_location",
                                     "__libc_stack_end",
                                     "__register_atfork",
                                     "_r_debug",
                                     "__libc_single_threaded",
                                     "pthread_attr_getstacksize",
                                     "dlsym",
                                     "dlvsym",
                                     "dlopen",
                                     "dlerror",
                                     "dl_iterate_phdr",
                                     "stdout",
                                     "getauxval",
                                     "pthread_key_create",
                                     "pthread_setspecific"};
    if (processor_name == std::string_view("aarch64")) allowed.insert({"__getauxval", "getpagesize", "pthread_self"});
    std::istringstream imports(
        must({"nm", "--dynamic", "--undefined-only", "--without-symbol-versions", runtime_path()}));
    size_t count = 0;
    for (std::string kind, name; imports >> kind >> name; ++count) {
        EXPECT_TRUE(kind == "w" || allowed.contains(name)) << name;
    }
    EXPECT_GT(count, 0);
}

TEST(RuntimeLibrary, ExportsOnlyWrappersAndWhatHeadersLookUp) {
    const std::string libc =
        must({"sh", "-c", "nm --dynamic --without-symbol-versions \"$(gcc -print-file-name=libc.so.6)\""});
    std::istringstream exports(
        must({"nm", "--dynamic", "--defined-only", "--without-symbol-versions", runtime_path()}));
    size_t count = 0;
    for (std::string address, kind, name; exports >> address >> kind >> name; ++count) {
        const bool offered = name.starts_with("fulcrum_progress_") || name.starts_with("fulcrum_trace_") ||
                             name.starts_with("_coz_") || name == "ompt_start_tool";
        const bool wrapped =
            libc.find(" " + name + "\n") != std::string::npos && !name.starts_with("mem") && !name.starts_with("str");
        EXPECT_TRUE(offered || wrapped || name.starts_with("GLIBC_")) << name;
    }
    EXPECT_GT(count, 0);
}

TEST(RuntimeLibrary, DoesNothingWithoutACollector) {
    const Words program = {build("habits.cpp"), "signals"};
    const Words preload = {"env", "LD_PRELOAD=" + runtime_path().string()};
    EXPECT_EQ(must(preload + program), must(program));
    EXPECT_EQ(must(preload + Words{"FULCRUM_SESSION=" + std::string(56, '0')} + program), must(program));
}

}  // namespace
}  // namespace fulcrum::testing
