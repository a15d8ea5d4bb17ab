// libFuzzer's way in. Its last argument is the corpus, a folder that has the name of a target, and gets its seeds.
// To run one input again, name the target in FUZZ_TARGET.
#include <algorithm>

#include "base/failure.h"
#include "base/text.h"
#include "fuzz/targets.h"

namespace {

const fulcrum::testing::FuzzTarget* target = nullptr;

}  // namespace

extern "C" int fulcrum_start_fuzzing(const int* count, char*** words) asm("LLVMFuzzerInitialize");
extern "C" int fulcrum_fuzz_once(const char* data, size_t size) asm("LLVMFuzzerTestOneInput");

int fulcrum_start_fuzzing(const int* count, char*** words) {
    using namespace fulcrum::testing;
    const Path corpus = (*words)[*count - 1];
    target = std::ranges::find(fuzz_targets, fulcrum::variable("FUZZ_TARGET").value_or(corpus.filename()),
                               &FuzzTarget::name);
    if (target == fuzz_targets.end()) throw fulcrum::Failure("there is no such target");
    if (!std::filesystem::is_directory(corpus)) return 0;
    int number = 0;
    for (const std::string& seed : target->seeds()) write_file(corpus / ("seed-" + std::to_string(++number)), seed);
    return 0;
}

int fulcrum_fuzz_once(const char* data, size_t size) try {
    target->run({data, size});
    return 0;
} catch (const fulcrum::Failure&) {
    return 0;
}
