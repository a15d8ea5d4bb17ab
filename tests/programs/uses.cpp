// Uses known amounts of memory, page faults, context switches and loopback traffic.
#include <arpa/inet.h>
#include <fulcrum.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "work.h"

constexpr size_t page = 4096;

static char* fresh_pages(size_t pages) {
    void* memory = mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    return static_cast<char*>(memory);
}

SEPARATE void touches_many(volatile char* memory) {
    for (size_t i = 0; i < 30'000; ++i) memory[i * page] = 1;  // many
}

SEPARATE void touches_few(volatile char* memory) {
    for (size_t i = 0; i < 10'000; ++i) memory[i * page] = 1;
}

static void sends_to_itself() {
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    const int own = socket(AF_INET, SOCK_DGRAM, 0);
    if (bind(own, any, size) != 0 || getsockname(own, any, &size) != 0) return;
    std::array<char, 10'000> bytes = {};
    for (int i = 0; i < 100; ++i)
        sendto(own, bytes.data(), bytes.size(), 0, any, size), recv(own, bytes.data(), bytes.size(), 0);
}

int main() {
    FULCRUM_PUSH("many");
    touches_many(fresh_pages(30'000));
    FULCRUM_POP("many");
    touches_few(fresh_pages(10'000));
    for (int i = 0; i < 200; ++i) usleep(1000);
    sends_to_itself();
    WORK_FOR(0.3);
}
