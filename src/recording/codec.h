// Records as bytes. Numbers are LEB128; strings, lists and structures carry their length, so a reader skips fields that
// are newer than it is and leaves at their defaults those that are newer than the file.
#pragma once

#include <limits>
#include <string_view>
#include <type_traits>

#include "recording/records.h"

namespace fulcrum::recording {

template <class T>
concept Number = std::is_unsigned_v<T> || std::is_enum_v<T>;

template <class T>
concept Structure = requires(T value) {
    value.with_fields([](auto&...) {});
};

template <Number T>
void encode(std::string& out, T number) {
    auto value = static_cast<uint64_t>(number);
    for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
    out.push_back(static_cast<char>(value));
}

inline void encode(std::string& out, const std::string& text) {
    encode(out, text.size());
    out += text;
}

template <Structure T>
void encode(std::string& out, const T& structure);

template <class T>
void encode(std::string& out, const std::vector<T>& list) {
    encode(out, list.size());
    for (const T& item : list) encode(out, item);
}

template <Structure T>
void encode(std::string& out, const T& structure) {
    const size_t start = out.size();
    structure.with_fields([&](const auto&... field) { (encode(out, field), ...); });
    std::string length;
    encode(length, out.size() - start);
    out.insert(start, length);
}

// Each returns false for bytes that no writer could have made.
template <Number T>
bool decode(std::string_view& in, T& number) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !in.empty(); shift += 7) {
        const auto byte = static_cast<uint8_t>(in.front());
        in.remove_prefix(1);
        value |= uint64_t{byte & 0x7fU} << shift;
        if (byte >= 0x80) continue;
        number = static_cast<T>(value);
        return static_cast<uint64_t>(number) == value;
    }
    return false;
}

inline bool decode(std::string_view& in, std::string_view& part) {
    size_t size = 0;
    if (!decode(in, size) || size > in.size()) return false;
    part = in.substr(0, size);
    in.remove_prefix(size);
    return true;
}

inline bool decode(std::string_view& in, std::string& text) {
    std::string_view part;
    if (!decode(in, part)) return false;
    text = part;
    return true;
}

template <Structure T>
bool decode(std::string_view& in, T& structure);

template <class T>
bool decode(std::string_view& in, std::vector<T>& list) {
    size_t count = 0;
    if (!decode(in, count) || count > in.size()) return false;
    list.resize(count);
    for (T& item : list) {
        if (!decode(in, item)) return false;
    }
    return true;
}

template <Structure T>
bool decode(std::string_view& in, T& structure) {
    std::string_view body;
    return decode(in, body) &&
           structure.with_fields([&](auto&... field) { return ((body.empty() || decode(body, field)) && ...); });
}

}  // namespace fulcrum::recording
