// Digests a web server's log in batches: one thread checksums each batch for the archive while another parses it,
// bills its customers and finds its slow requests.
//
//   log-digest [SECONDS]
//
// A sampling profiler says that the checksum is the hottest function. It is also not worth touching, because it always
// finishes first. `fulcrum causal` points to the search in `bill_customers` instead.

#include <fulcrum.h>
#include <pthread.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <list>
#include <random>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

struct Customer {
    uint32_t id;
    uint64_t bytes_sent;
};

struct Request {
    uint32_t customer;
    uint32_t bytes;
    uint32_t microseconds;
};

constexpr uint32_t customer_count = 700;
constexpr size_t requests_per_batch = 8000;

std::string invent_batch(std::mt19937& random) {
    std::string log;
    for (size_t i = 0; i < requests_per_batch; ++i) {
        log += "GET /api/orders/" + std::to_string(random() % 1'000'000) +
               " customer=" + std::to_string(random() % customer_count) +
               " bytes=" + std::to_string(random() % 100'000) + " us=" + std::to_string(random() % 900'000) + "\n";
    }
    return log;
}

[[gnu::noinline]] uint32_t checksum(std::string_view data) {
    uint32_t crc = ~0U;
    for (const char byte : data) {
        crc ^= static_cast<uint8_t>(byte);
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (0xedb88320 & -(crc & 1));
    }
    return ~crc;
}

uint32_t field(const std::string& line, const std::string& key) {
    const std::string value = line.substr(line.find(key + "=") + key.size() + 1);
    return static_cast<uint32_t>(std::stoul(value));
}

[[gnu::noinline]] std::vector<Request> parse(const std::string& log) {
    std::vector<Request> requests;
    for (size_t start = 0, end = 0; (end = log.find('\n', start)) != std::string::npos; start = end + 1) {
        const std::string line = log.substr(start, end - start);
        requests.push_back({field(line, "customer"), field(line, "bytes"), field(line, "us")});
    }
    return requests;
}

[[gnu::noinline]] void bill_customers(const std::vector<Request>& requests, std::list<Customer>& customers) {
    for (const Request& request : requests) {
        const auto customer = std::ranges::find(customers, request.customer, &Customer::id);
        customer->bytes_sent += request.bytes;
    }
}

template <class Key>
uint32_t percentile(std::vector<Request>& requests, Key key, size_t percent) {
    std::ranges::stable_sort(requests, {}, key);
    return requests[requests.size() * percent / 100].*key;
}

int main(int argc, char** argv) {
    const std::chrono::duration<double> length(argc > 1 ? std::strtod(argv[1], nullptr) : 10);
    std::mt19937 random(std::random_device{}());
    const std::vector<std::string> batches = {invent_batch(random), invent_batch(random), invent_batch(random)};
    std::list<Customer> customers;
    for (uint32_t id = 0; id < customer_count; ++id) customers.push_back({id, 0});

    const std::string* batch = nullptr;
    uint32_t archive_checksum = 0;
    std::barrier meet(2);
    std::jthread archiver([&] {
        pthread_setname_np(pthread_self(), "archiver");
        while (meet.arrive_and_wait(), batch != nullptr) {
            archive_checksum += checksum(*batch);
            meet.arrive_and_wait();
        }
    });

    size_t done = 0;
    uint32_t usual_size = 0;
    uint32_t slowest = 0;
    uint32_t largest = 0;
    for (const auto start = std::chrono::steady_clock::now(); std::chrono::steady_clock::now() - start < length;
         ++done) {
        batch = &batches[done % batches.size()];
        meet.arrive_and_wait();
        std::vector<Request> requests = parse(*batch);
        bill_customers(requests, customers);
        usual_size = percentile(requests, &Request::bytes, 50);
        slowest = std::max(slowest, percentile(requests, &Request::microseconds, 99));
        largest = std::max(largest, percentile(requests, &Request::bytes, 99));
        meet.arrive_and_wait();
        FULCRUM_PROGRESS_NAMED("batch");
    }
    batch = nullptr;
    meet.arrive_and_wait();
    archiver.join();
    std::cout << done << " batches; median size " << usual_size << "; 99% of requests within " << slowest << " us and "
              << largest << " bytes; checksum " << archive_checksum << '\n';
}
