// A unit with a great deal of debug info, which works before main. Linked many times over, it makes a large program in
// which every unit gets sampled.
#include <regex>

#include "work.h"

[[gnu::constructor]] static void unit_work() {
    WORK_FOR(0.02);
    if (std::regex_match("unit", std::regex("[0-9]+"))) std::abort();
}

[[gnu::weak]] int main() { return 0; }
