// `longer` and `shorter` run side by side, and the main thread learns of the end of `longer` in many ways.
//
//   handovers WAY [ROUNDS]
#include <fcntl.h>
#include <fulcrum.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <string>
#include <thread>

#include "work.h"

static std::string own_path;
static long rounds = 30'000;

SEPARATE void longer() { WORK(400); }
SEPARATE void shorter() { WORK(20); }

// The other thread never ends, so only `give` can tell of it.
template <class Give, class Take>
void hand_over(Give give, Take take) {
    std::thread([=] {
        longer();
        give();
        pause();
    }).detach();
    shorter();
    take();
}

void through(int in, int out) {
    hand_over([=] { static_cast<void>(!write(out, "12345678", 8)); },
              [=] {
                  char bytes[8];
                  static_cast<void>(!read(in, bytes, sizeof bytes));
              });
}

void join() {
    std::thread other(longer);
    shorter();
    other.join();
}

void mutex() {
    static std::mutex lock;
    static std::atomic<bool> has_it;
    std::thread([] {
        lock.lock();
        has_it = true;
        longer();
        lock.unlock();
        pause();
    }).detach();
    do {
        shorter();
    } while (!has_it);
    lock.lock();
}

void condition() {
    static std::mutex lock;
    static auto& changed = *new std::condition_variable;
    static std::atomic<bool> is_done;
    hand_over(
        [] {
            const std::lock_guard held(lock);
            is_done = true;
            changed.notify_one();
        },
        [] {
            std::unique_lock held(lock);
            while (!is_done) changed.wait_for(held, std::chrono::milliseconds(30));
        });
}

void future() {
    static auto& promise = *new std::promise<void>;
    const std::future<void> result = promise.get_future();
    hand_over([] { promise.set_value(); }, [&] { result.wait(); });
}

void spin() {
    static std::atomic<bool> is_done;
    hand_over([] { is_done = true; },
              [] {
                  while (!is_done) {
                  }
              });
}

void semaphore_of_processes() {
    auto* shared =
        static_cast<sem_t*>(mmap(nullptr, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    sem_init(shared, 1, 0);
    if (fork() == 0) {
        longer();
        sem_post(shared);
        _exit(0);
    }
    shorter();
    sem_wait(shared);
}

void unnamed_pipe() {
    int ends[2] = {};
    if (pipe(ends) == 0) through(ends[0], ends[1]);
}

void event_in_epoll() {
    const int event = eventfd(0, 0);
    const int poller = epoll_create1(0);
    epoll_event wanted = {EPOLLIN, {}};
    epoll_ctl(poller, EPOLL_CTL_ADD, event, &wanted);
    hand_over([=] { eventfd_write(event, 1); },
              [&] {
                  while (epoll_wait(poller, &wanted, 1, 30) != 1) {
                  }
                  eventfd_t count = 0;
                  eventfd_read(event, &count);
              });
}

template <class Address>
void connected(Address address, socklen_t size, int family) {
    const int listener = socket(family, SOCK_STREAM, 0);
    const int client = socket(family, SOCK_STREAM, 0);
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener, any, size) != 0 || listen(listener, 1) != 0) return;
    size = sizeof address;
    if (getsockname(listener, any, &size) == 0 && connect(client, any, size) == 0)
        through(client, accept(listener, nullptr, nullptr));
}

void tcp() { connected(sockaddr_in{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}}, sizeof(sockaddr_in), AF_INET); }
void unix_socket() { connected(sockaddr_un{AF_UNIX, {}}, sizeof(sa_family_t), AF_UNIX); }

void stream_of_child() {
    FILE* child = popen((own_path + " alone").c_str(), "r");
    shorter();
    while (std::fgetc(child) != EOF) {
    }
    pclose(child);
}

void shell() {
    std::thread other(shorter);
    static_cast<void>(!std::system((own_path + " alone").c_str()));
    other.join();
}

void child_that_crashes() {
    const pid_t child = fork();
    if (child == 0) {
        longer();
        raise(SIGKILL);
    }
    shorter();
    waitpid(child, nullptr, 0);
}

void team() {
#pragma omp parallel for num_threads(2) schedule(static, 1)
    for (int part = 0; part < 2; ++part) part == 1 ? longer() : shorter();
}

void tasks() {
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task
        longer();
#pragma omp task
        shorter();
    }
}

SEPARATE void handle(int number) {
    FULCRUM_REGION("serving");
    FULCRUM_BEGIN_ID("by id", number);
    number == 7 ? longer() : shorter();
    FULCRUM_END_ID("by id", number);
}

void requests() {
    for (int number = 0; number < 10; ++number) handle(number);
}

// Far more steps than a ring holds.
void chatter() {
    int ends[2] = {};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    const auto talk = [](int end) {
        char byte = 0;
        for (long i = 0; i < rounds && write(end, &byte, 1) == 1 && read(end, &byte, 1) == 1; ++i) {
        }
    };
    const std::jthread other(talk, ends[1]);
    talk(ends[0]);
}

int main(int argc, char** argv) {
    own_path = argv[0];
    if (argc > 2) rounds = std::strtol(argv[2], nullptr, 10);
    return run_case(argc, argv,
                    {{"alone", longer},
                     {"join", join},
                     {"mutex", mutex},
                     {"condition", condition},
                     {"future", future},
                     {"spin", spin},
                     {"semaphore", semaphore_of_processes},
                     {"pipe", unnamed_pipe},
                     {"epoll", event_in_epoll},
                     {"tcp", tcp},
                     {"unix", unix_socket},
                     {"popen", stream_of_child},
                     {"system", shell},
                     {"crash", child_that_crashes},
                     {"team", team},
                     {"tasks", tasks},
                     {"requests", requests},
                     {"chatter", chatter}});
}
