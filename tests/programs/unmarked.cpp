// A program with no progress point of its own. Nearly all of a request is in `parse`.
//
//   unmarked CASE REQUESTS [PARSE_UNITS [SOCKET]]
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>

#include "work.h"

static long requests;
static double parse_units = 3;
static sockaddr_un address = {AF_UNIX, {}};
static volatile long finished;

SEPARATE void parse() { WORK(parse_units); }
SEPARATE void reply() { WORK(0.1); }
SEPARATE void between() { WORK(0.1); }

namespace server {
// Optimised, it ends by jumping to `reply`.
template <class T>
SEPARATE void handle(T /*request*/) {
    parse();
    reply();
}
}  // namespace server

// Optimised, it ends by jumping into libc.
SEPARATE void doze() {
    reply();
    usleep(3000);
}

SEPARATE void give_up() {
    reply();
    throw std::runtime_error("refused");
}

[[gnu::always_inline]] inline void count_finished() {
    finished = finished + 1;  // counts
}

static void in_turn() {
    // no code
    for (long i = 0; i < requests; ++i) {
        server::handle(i);
        between();
        count_finished();
    }
}

static void ends_oddly() {
    for (long i = 0; i < requests; ++i) {
        doze();
        parse();
        try {
            give_up();
        } catch (const std::runtime_error&) {
            parse();
        }
    }
}

static void in_parallel() {
    for (long i = 0; i < requests; ++i) {
#pragma omp parallel for num_threads(2) schedule(static, 1)
        for (int part = 0; part < 2; ++part) part == 0 ? parse() : reply();
        count_finished();
    }
}

// Each of two workers takes a connection for each request, until it is told to stop.
static void forks_workers() {
    const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 || listen(listener, 8) != 0)
        std::abort();
    for (int worker = 0; worker < 2; ++worker) {
        if (fork() != 0) continue;
        for (char byte = 0;;) {
            const int client = accept(listener, nullptr, nullptr);
            if (read(client, &byte, 1) != 1) _exit(0);
            server::handle(byte);
            if (write(client, &byte, 1) != 1) _exit(1);
            close(client);
        }
    }
    while (wait(nullptr) > 0) {
    }
}

static void makes_load() {
    for (long i = 0; i < requests + 2; ++i) {
        const int server = socket(AF_UNIX, SOCK_STREAM, 0);
        while (connect(server, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) usleep(1000);
        char byte = 0;
        if (i < requests && (write(server, &byte, 1) != 1 || read(server, &byte, 1) != 1)) std::abort();
        close(server);
        between();
    }
}

int main(int argc, char** argv) {
    requests = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
    if (argc > 3) parse_units = std::strtod(argv[3], nullptr);
    if (argc > 4) std::strncpy(address.sun_path, argv[4], sizeof address.sun_path - 1);
    return run_case(argc, argv,
                    {{"in_turn", in_turn},
                     {"ends_oddly", ends_oddly},
                     {"parallel", in_parallel},
                     {"server", forks_workers},
                     {"load", makes_load}});
}
