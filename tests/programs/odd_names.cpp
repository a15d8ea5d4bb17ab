// Gives everything that can have a name one that would break a careless reader.
//
//   odd_names copy PATH    writes a copy of itself in which the functions have such names too
//   odd_names run
#include <fcntl.h>
#include <fulcrum.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>
#include <thread>

#include "work.h"

constexpr std::array names = {"</script><img src=x onerror=alert(1)>", "=1+1", "a;b c", "q\"');--\n<!--\xff\033[2J"};

static const char* copy_path;

extern "C" {
SEPARATE void renamed_0_with_room_for_the_longest_of_the_names() { WORK_FOR(0.04); }
SEPARATE void renamed_1_with_room_for_the_longest_of_the_names() { WORK_FOR(0.04); }
SEPARATE void renamed_2_with_room_for_the_longest_of_the_names() { WORK_FOR(0.04); }
SEPARATE void renamed_3_with_room_for_the_longest_of_the_names() { WORK_FOR(0.04); }
}

static void copy() {
    std::string bytes = (std::ostringstream() << std::ifstream("/proc/self/exe").rdbuf()).str();
    for (size_t i = 0; i < names.size(); ++i) {
        for (size_t at = 0; (at = bytes.find("renamed_" + std::to_string(i))) != std::string::npos;)
            bytes.replace(at, std::strlen(names[i]) + 1, names[i], std::strlen(names[i]) + 1);
    }
    std::ofstream(copy_path) << bytes;
    chmod(copy_path, 0755);
}

static void in_odd_file();

static void run() {
    const std::array functions = {
        renamed_0_with_room_for_the_longest_of_the_names, renamed_1_with_room_for_the_longest_of_the_names,
        renamed_2_with_room_for_the_longest_of_the_names, renamed_3_with_room_for_the_longest_of_the_names};
    for (size_t i = 0; i < names.size(); ++i) {
        std::thread([&] {
            pthread_setname_np(pthread_self(), std::string(names[i]).substr(0, 15).c_str());
            FULCRUM_REGION(names[i]);
            FULCRUM_ANNOTATE_TEXT(names[i], names[i]);
            FULCRUM_COUNTER(names[i], 1);
            FULCRUM_MARK(names[i]);
            close(open(names[i], O_RDONLY));
            functions[i]();
        }).join();
    }
    in_odd_file();
}

int main(int argc, char** argv) {
    copy_path = argv[argc - 1];
    return run_case(argc, argv, {{"copy", copy}, {"run", run}});
}

#line 1 "/</script><img src=x onerror=alert(2)>.cpp"
SEPARATE static void in_odd_file() { WORK_FOR(0.04); }
