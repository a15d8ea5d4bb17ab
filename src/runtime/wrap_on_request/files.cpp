// Calls on files that only --io cares about. Those that can hand work to another thread are in transfers.cpp.
#include "runtime/trace/files.h"

#include <sys/socket.h>
#include <sys/uio.h>

#include <cstdarg>
#include <cstdio>

#include "runtime/memory.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

// Old programs have a getline of their own, whose arguments are anything but a stream.
int descriptor_of(const FILE* stream) {
    return stream != nullptr && is_readable(as_object(&stream->_fileno)) ? stream->_fileno : -1;
}
// A va_list is passed by its address, whether it is an array or a structure.
using List = void*;
constexpr auto itself = [](int descriptor) { return descriptor; };

}  // namespace

#define ON_FILE(result, kind, name, parameters, arguments, descriptor, judge)                            \
    FULCRUM_WRAP(result, name, parameters) {                                                             \
        if (!traces_io()) return next_##name arguments;                                                  \
        return using_file(                                                                               \
            wire::OperationKind::kind, #name, descriptor, [=] { return next_##name arguments; }, judge); \
    }
#define MOVES(kind, name, parameters, arguments) ON_FILE(ssize_t, kind, name, parameters, arguments, f, bytes_moved)
#define USES(name, parameters, arguments) ON_FILE(int, file_other, name, parameters, arguments, f, no_bytes)
#define OPENS(result, name, parameters, arguments, path, descriptor)         \
    FULCRUM_WRAP(result, name, parameters) {                                 \
        return opening(                                                      \
            #name, path, [=] { return next_##name arguments; }, descriptor); \
    }

#define PRINTS(name, parameters, stream, with_list, arguments)                                \
    FULCRUM_EXPORT(int, name, parameters) {                                                   \
        va_list values;                                                                       \
        va_start(values, format);                                                             \
        const int result = using_file(                                                        \
            wire::OperationKind::file_write, #name, traces_io() ? descriptor_of(stream) : -1, \
            [&] { return next_##with_list arguments; }, bytes_moved);                         \
        va_end(values);                                                                       \
        return result;                                                                        \
    }

#define ITEMS ([=](size_t items) { return Outcome{false, items * size}; })
#define LINE ([](const char* got) { return Outcome{false, got != nullptr ? std::strlen(got) : 0}; })

// The mode of open is passed on whether or not the caller gave one, as libc's own does with its register.
// clang-format off
OPENS(int, open, (const char* path, int flags, mode_t mode), (path, flags, mode), path, itself)
OPENS(int, open64, (const char* path, int flags, mode_t mode), (path, flags, mode), path, itself)
OPENS(int, __open_2, (const char* path, int flags), (path, flags), path, itself)
OPENS(int, __open64_2, (const char* path, int flags), (path, flags), path, itself)
OPENS(int, openat, (int folder, const char* path, int flags, mode_t mode), (folder, path, flags, mode),
      path, itself)
OPENS(int, openat64, (int folder, const char* path, int flags, mode_t mode), (folder, path, flags, mode),
      path, itself)
OPENS(int, creat, (const char* path, mode_t mode), (path, mode), path, itself)
OPENS(int, accept, (int f, sockaddr* a, socklen_t* n), (f, a, n), nullptr, itself)
OPENS(int, accept4, (int f, sockaddr* a, socklen_t* n, int flags), (f, a, n, flags), nullptr, itself)
OPENS(FILE*, fopen, (const char* path, const char* mode), (path, mode), path, descriptor_of)
OPENS(FILE*, fopen64, (const char* path, const char* mode), (path, mode), path, descriptor_of)

MOVES(file_read, pread, (int f, void* data, size_t size, off_t at), (f, data, size, at))
MOVES(file_read, pread64, (int f, void* data, size_t size, off_t at), (f, data, size, at))
MOVES(file_read, preadv, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
MOVES(file_read, preadv64, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
MOVES(file_read, __read_chk, (int f, void* data, size_t size, size_t room), (f, data, size, room))
MOVES(file_read, __pread_chk, (int f, void* data, size_t size, off_t at, size_t room), (f, data, size, at, room))
MOVES(file_read, __pread64_chk, (int f, void* data, size_t size, off_t at, size_t room), (f, data, size, at, room))
MOVES(file_read, __recv_chk, (int f, void* data, size_t size, size_t room, int flags), (f, data, size, room, flags))
MOVES(file_write, pwrite, (int f, const void* data, size_t size, off_t at), (f, data, size, at))
MOVES(file_write, pwrite64, (int f, const void* data, size_t size, off_t at), (f, data, size, at))
MOVES(file_write, pwritev, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
MOVES(file_write, pwritev64, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
MOVES(file_write, sendfile, (int f, int from, off_t* at, size_t size), (f, from, at, size))
MOVES(file_write, sendfile64, (int f, int from, off_t* at, size_t size), (f, from, at, size))
MOVES(file_write, splice, (int from, off_t* a, int f, off_t* b, size_t size, unsigned flags),
      (from, a, f, b, size, flags))
MOVES(file_write, copy_file_range, (int from, off_t* a, int f, off_t* b, size_t size, unsigned flags),
      (from, a, f, b, size, flags))

USES(fsync, (int f), (f))
USES(fdatasync, (int f), (f))
USES(connect, (int f, const sockaddr* a, socklen_t n), (f, a, n))

// Streams reach the kernel behind the other wrappers' backs.
ON_FILE(size_t, file_read, fread, (void* data, size_t size, size_t count, FILE* s), (data, size, count, s),
        descriptor_of(s), ITEMS)
ON_FILE(size_t, file_read, fread_unlocked, (void* data, size_t size, size_t count, FILE* s), (data, size, count, s),
        descriptor_of(s), ITEMS)
ON_FILE(size_t, file_read, __fread_chk, (void* data, size_t room, size_t size, size_t count, FILE* s),
        (data, room, size, count, s), descriptor_of(s), ITEMS)
ON_FILE(char*, file_read, fgets, (char* line, int size, FILE* s), (line, size, s), descriptor_of(s), LINE)
ON_FILE(ssize_t, file_read, getline, (char** line, size_t* size, FILE* s), (line, size, s), descriptor_of(s),
        bytes_moved)
ON_FILE(ssize_t, file_read, __getdelim, (char** line, size_t* size, int end, FILE* s), (line, size, end, s),
        descriptor_of(s), bytes_moved)
ON_FILE(size_t, file_write, fwrite, (const void* data, size_t size, size_t count, FILE* s), (data, size, count, s),
        descriptor_of(s), ITEMS)
ON_FILE(size_t, file_write, fwrite_unlocked, (const void* data, size_t size, size_t count, FILE* s),
        (data, size, count, s), descriptor_of(s), ITEMS)
ON_FILE(int, file_write, fputs, (const char* text, FILE* s), (text, s), descriptor_of(s),
        ([=](int result) { return Outcome{result < 0, result < 0 ? 0 : std::strlen(text)}; }))
ON_FILE(int, file_other, fflush, (FILE* s), (s), descriptor_of(s), no_bytes)
ON_FILE(int, file_other, fclose, (FILE* s), (s), descriptor_of(s), no_bytes)
ON_FILE(int, file_write, puts, (const char* text), (text), descriptor_of(stdout),
        ([=](int result) { return Outcome{result < 0, result < 0 ? 0 : std::strlen(text) + 1}; }))
ON_FILE(int, file_write, vfprintf, (FILE* s, const char* format, List values), (s, format, values), descriptor_of(s),
        bytes_moved)
ON_FILE(int, file_write, __vfprintf_chk, (FILE* s, int level, const char* format, List values),
        (s, level, format, values), descriptor_of(s), bytes_moved)

PRINTS(printf, (const char* format, ...), stdout, vfprintf, (stdout, format, &values))
PRINTS(fprintf, (FILE* s, const char* format, ...), s, vfprintf, (s, format, &values))
PRINTS(__printf_chk, (int level, const char* format, ...), stdout, __vfprintf_chk, (stdout, level, format, &values))
PRINTS(__fprintf_chk, (FILE* s, int level, const char* format, ...), s, __vfprintf_chk, (s, level, format, &values))
// clang-format on

}  // namespace fulcrum::runtime
