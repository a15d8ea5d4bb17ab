#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <utility>

namespace fulcrum {

class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (number_ >= 0) close(number_);
    }

    int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }

private:
    int number_;
};

// Whether over half of this process's descriptors were in use when it was opened. Then only those that are needed stay.
bool is_scarce(const Descriptor& file);

// Never blocks on a pipe or a device that stands where a file was expected.
Descriptor open_regular_file(const std::string& path);

// From the start, which makes a file in /proc produce itself afresh. errno says why when there is nothing.
std::optional<std::string> read_whole(const Descriptor& file);
std::optional<std::string> read_file(const std::string& path);

// The first line of a file such as a kernel setting, or "" if it cannot be read.
std::string read_line(const std::string& path);

std::string file_name(const std::string& path);

}  // namespace fulcrum
