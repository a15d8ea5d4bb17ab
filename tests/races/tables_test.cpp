// What the threads of one process share under a lock.
#include <gtest/gtest.h>

#include <cstring>
#include <thread>

#include "plugins/mpi/requests.h"
#include "recording/records.h"
#include "recording/writer.h"

namespace fulcrum {
namespace {

TEST(Races, WriterIsFlushedWhileOthersWrite) {
    recording::Writer writer("/dev/null");
    const std::jthread other([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) writer.write(recording::Warning{{}, "text"}), std::this_thread::yield();
    });
    for (int i = 0; i < 200; ++i) writer.flush({}), writer.flush(), std::this_thread::yield();
    writer.finish({});
    EXPECT_EQ(writer.error(), 0);
}

TEST(Races, MpiRequestsOfTwoThreadsAreKeptApart) {
    using namespace plugins::mpi;
    TablesLock::is_needed = true;
    std::atomic<int> wrong = 0;
    const auto uses_requests = [&](int first) {
        for (int tag = first; tag < 4000; tag += 2) {
            // A number in one MPI, and a pointer in the other.
            MPI_Request handle = {};
            std::memcpy(&handle, &tag, sizeof tag);
            add_request(handle, {.tag = tag});
            wrong += start_request(handle) && complete_request(handle).value_or(Pending{}).tag == tag ? 0 : 1;
            remove_request(handle);
        }
    };
    std::jthread other(uses_requests, 1);
    uses_requests(2);
    other.join();
    EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace fulcrum
