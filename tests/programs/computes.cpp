// Work of three kinds, each a test for probes that stay in hot code.
//
//   computes one_loop|sorts|parses ROUNDS
#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace {

// It ends only once, so one way of its branch is unseen until then.
unsigned long one_loop(long rounds) {
    unsigned long sum = 0;
    for (long i = 0; i < rounds * 1'000'000; ++i) sum += sum >> 7 ^ i;
    return sum;
}

unsigned long sorts(long rounds) {
    std::minstd_rand random(rounds);
    std::vector<std::pair<unsigned, unsigned>> pairs(5000);
    unsigned long sum = 0;
    for (long i = 0; i < rounds; ++i) {
        for (auto& pair : pairs) pair = {random() % 1000, random()};
        std::sort(pairs.begin(), pairs.end(), [](const auto& a, const auto& b) {
            return a.first != b.first ? a.first < b.first : a.second > b.second;
        });
        sum += pairs.at(sum % pairs.size()).second;
    }
    return sum;
}

// Full of checks that never fail.
long expression(const char*& at, int depth);

long term(const char*& at, int depth) {
    if (depth > 100) std::abort();
    if (*at == '(') {
        const long inner = expression(++at, depth + 1);
        if (*at != ')') return -1;
        return ++at, inner;
    }
    long number = 0;
    for (; *at >= '0' && *at <= '9'; ++at) {
        if (number < 1'000'000'000) number = 10 * number + (*at - '0');
    }
    return number;
}

long expression(const char*& at, int depth) {
    long value = term(at, depth);
    while (*at != '\0' && *at != ')') {
        const char sign = *at++;
        const long next = term(at, depth);
        if (sign == '+') value += next;
        if (sign == '*') value = value * next % 1009;
        if (sign == '/' && next != 0) value /= next;
    }
    return value;
}

unsigned long parses(long rounds) {
    std::string text = "1";
    for (int i = 0; i < 20'000; ++i) text += (i % 3 == 0 ? "*(" : "+(") + std::to_string(i * 7919) + "+17)";
    unsigned long sum = 0;
    for (long i = 0; i < rounds; ++i) {
        text[0] = static_cast<char>('1' + i % 9);
        const char* at = text.c_str();
        sum += expression(at, 0);
    }
    return sum;
}

}  // namespace

int main(int /*argc*/, char** argv) {
    const std::map<std::string, unsigned long (*)(long)> kinds = {
        {"one_loop", one_loop}, {"sorts", sorts}, {"parses", parses}};
    std::printf("%lu\n", kinds.at(argv[1])(std::stol(argv[2])));
}
