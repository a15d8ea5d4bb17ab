// stdio reaches the kernel without passing through `read` and `write`, but by way of tables of functions in libc's
// data. Taking three entries there sees every stream's waits, and costs nothing while a call stays within its buffer.
#include <cstdio>

#include "runtime/causal/timed_calls.h"
#include "runtime/plugins/dynamic_tables.h"
#include "runtime/wrap/descriptors.h"
#include "runtime/wrap/wrapper.h"
#include "runtime/wrap_on_request/watch.h"

namespace fulcrum::runtime {
namespace {

FULCRUM_NEXT(ssize_t, _IO_file_read, (FILE*, void*, ssize_t), nullptr);
FULCRUM_NEXT(int, _IO_file_close, (FILE*), nullptr);
FULCRUM_NEXT(ssize_t, _IO_file_write, (FILE*, const void*, ssize_t), nullptr);

ssize_t read_stream(FILE* stream, void* data, ssize_t size) {
    return transferring(StepKind::read, stream->_fileno, [=] { return next__IO_file_read(stream, data, size); });
}

ssize_t write_stream(FILE* stream, const void* data, ssize_t size) {
    return transferring(StepKind::write, stream->_fileno, [=] { return next__IO_file_write(stream, data, size); });
}

int close_stream(FILE* stream) {
    before_close(stream->_fileno, FULCRUM_SITE);
    return next__IO_file_close(stream);
}

}  // namespace

void watch_streams(bool is_wanted) {
    const auto reads = reinterpret_cast<uint64_t>(next__IO_file_read.symbol.get());
    const auto writes = reinterpret_cast<uint64_t>(next__IO_file_write.symbol.get());
    const auto closes = reinterpret_cast<uint64_t>(next__IO_file_close.symbol.get());
    const auto libc = DynamicTables::at(reinterpret_cast<void*>(reads));
    if (!libc || libc->symbol("_IO_file_jumps") == nullptr) return;
    std::array from = {reads, writes, closes};
    std::array to = {reinterpret_cast<uint64_t>(read_stream), reinterpret_cast<uint64_t>(write_stream),
                     reinterpret_cast<uint64_t>(close_stream)};
    if (!is_wanted) std::swap(from, to);
    const auto replacement_of = [&](uint64_t word) {
        return word == from[0] ? to[0] : word == from[1] ? to[1] : word == from[2] ? to[2] : 0;
    };
    // Opening a page is dear, and the tables lie together.
    libc->for_each_data_word([&](uint64_t& first) {
        if (replacement_of(first) == 0) return;
        const size_t words_left =
            (least_page_size - reinterpret_cast<uint64_t>(&first) % least_page_size) / sizeof first;
        libc->while_writable(first, [&] {
            for (uint64_t& word : std::span(&first, words_left)) {
                if (const uint64_t other = replacement_of(word)) __atomic_store_n(&word, other, __ATOMIC_RELEASE);
            }
        });
    });
}

}  // namespace fulcrum::runtime
