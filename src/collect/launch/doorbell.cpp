#include "collect/launch/doorbell.h"

#include <linux/futex.h>
#include <sys/eventfd.h>

#include "wire/syscall.h"

namespace fulcrum::collect {

Doorbell::Doorbell(std::atomic<uint32_t>& word)
    : word_(word), rung_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)), thread_([this] { relay(); }) {}

Doorbell::~Doorbell() {
    stopping_ = true;
    word_ = 1;
    raw_syscall(SYS_futex, &word_, FUTEX_WAKE, 1);
    listening_.release();
    thread_.join();
}

void Doorbell::relay() {
    while (!stopping_) {
        raw_syscall(SYS_futex, &word_, FUTEX_WAIT, 0, nullptr);
        if (word_ == 0) continue;
        eventfd_write(rung_.get(), 1);
        listening_.acquire();
    }
}

void Doorbell::answer(bool listen) {
    eventfd_t count = 0;
    silent_ = silent_ || eventfd_read(rung_.get(), &count) == 0;
    if (!listen || !std::exchange(silent_, false)) return;
    word_ = 0;
    listening_.release();
}

}  // namespace fulcrum::collect
