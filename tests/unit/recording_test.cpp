#include <cstring>
#include <random>

#include "analysis/analyse.h"
#include "base/failure.h"
#include "collect/recorder.h"
#include "recording/format.h"
#include "recording/reader.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

using namespace recording;

TEST(Codec, RandomRecordsSurviveARoundTrip) {
    std::mt19937_64 random(1);
    const auto number = [&] { return random() >> (random() % 64); };
    for (int i = 0; i < 500; ++i) {
        Phase phase = {
            {}, static_cast<uint32_t>(number()), static_cast<Id>(number()), 50, std::vector<PointMarks>(random() % 5)};
        for (PointMarks& point : phase.points) {
            while (random() % 30 != 0) point.marks.push_back({number(), number(), number()});
        }
        std::string bytes;
        encode(bytes, phase);
        Phase decoded;
        std::string_view in = bytes;
        ASSERT_TRUE(decode(in, decoded));
        EXPECT_TRUE(in.empty());
        EXPECT_EQ(decoded.group, phase.group);
        std::string again;
        encode(again, decoded);
        EXPECT_EQ(again, bytes);
        in = std::string_view(bytes).substr(0, random() % bytes.size());
        EXPECT_FALSE(decode(in, decoded)) << "a part of a record is not a record";
    }
}

struct LaterWarning : Record<Warning::number> {
    std::string text;
    bool explains_no_result = false;
    uint64_t added = 7;
    FULCRUM_FIELDS(text, explains_no_result, added)
};

struct LaterKind : Record<999> {
    std::string content = "unknown";
    FULCRUM_FIELDS(content)
};

TEST(Codec, FieldsAndRecordsCanBeAdded) {
    const Path path = fresh_path("later");
    Writer writer(path);
    writer.write(LaterKind{});
    writer.write(LaterWarning{{}, "kept"});
    writer.flush();
    Words texts;
    Reader({path}).read(Stream::definitions,
                        [&](AnyRecord& record) { texts.push_back(std::get<Warning>(record).text); });
    EXPECT_EQ(texts, Words{"kept"});

    std::string bytes;
    encode(bytes, Warning{{}, "old"});
    std::string_view in = bytes;
    LaterWarning later;
    ASSERT_TRUE(decode(in, later));
    EXPECT_EQ(later.added, 7);
}

TEST(Recording, CutOrDamagedAnywhereItIsNeverTakenForWhole) {
    const std::string whole = contents(source_path("../recordings/causal-format-1.fulcrum"));
    const Path path = fresh_path("harmed");
    write_file(path, whole);
    const Nanos all_time = analysis::analyse({{path}}).processor_time;
    std::mt19937 random(2);
    int opened = 0;
    for (int i = 0; i < 300; ++i) {
        std::string bytes = whole;
        const size_t at = random() % bytes.size();
        if (i % 2 == 0) bytes.resize(at);
        if (i % 2 == 1) bytes[at] = static_cast<char>(bytes[at] ^ (1 + random() % 255));
        write_file(path, bytes);
        try {
            const analysis::Profile profile = analysis::analyse({{path}});
            // A few bits of a zstd frame mean nothing.
            EXPECT_TRUE(profile.complete ? i % 2 == 1 && profile.processor_time == all_time : !profile.warnings.empty())
                << at;
            EXPECT_LE(profile.processor_time, all_time);
            ++opened;
        } catch (const Failure&) {
            EXPECT_LT(at, 400) << "only harm to the very start may refuse the file";
        }
    }
    EXPECT_GT(opened, 250);
}

TEST(Recording, WithoutOneOfItsChunksItIsNeverTakenForWhole) {
    const Path path = fresh_path("chunks");
    Writer writer(path);
    writer.write(Start{.mode = "sample", .period = millisecond});
    writer.write(Thread{{}, 1, 100, 100, "only", "app", 100});
    for (Nanos time = millisecond; time < 6 * millisecond; time += millisecond) {
        writer.write(Sample{{}, 1, 0, Activity::running, time, millisecond});
        writer.flush({{}, time});
    }
    writer.finish({{}, true, 0});
    ASSERT_TRUE(analysis::analyse({{path}}).complete);
    const std::string whole = contents(path);
    int opened = 0;
    ChunkHeader header = {};
    for (size_t at = sizeof(FileHeader); at < whole.size(); at += sizeof header + header.size) {
        std::memcpy(&header, &whole[at], sizeof header);
        write_file(path, std::string(whole).erase(at, sizeof header + header.size));
        try {
            EXPECT_FALSE(analysis::analyse({{path}}).complete) << at;
            ++opened;
        } catch (const Failure&) {
            EXPECT_EQ(at, sizeof(FileHeader));
        }
    }
    EXPECT_GE(opened, 10);
}

TEST(Recording, TotalsSurviveStacksBeingForgotten) {
    const Path path = fresh_path("long");
    collect::Recorder recorder(path, "", nullptr);
    recorder.writer().write(Start{{}, "sample"});
    recorder.open_window(0);
    collect::Track track;
    collect::JitFrames jit;
    std::mt19937 random(3);
    constexpr Nanos samples = 40'000;
    for (Nanos i = 0; i < samples; ++i) {
        collect::Stack stack;
        while (stack.frames.size() < 16)
            stack.frames.push_back(recorder.frame(nullptr, wire::Frame{random() % 50, 0}, jit));
        recorder.sample(track, stack, i % 4 == 0 ? Label::kernel : Label::none, Activity::running, recorder.origin(),
                        10);
    }
    recorder.flush(0);

    int forgettings = 0;
    Reader({path}).read(Stream::events, [&](AnyRecord& record) {
        forgettings += std::holds_alternative<ForgetStacks>(record) ? 1 : 0;
    });
    EXPECT_GE(forgettings, 2);
    const analysis::Profile profile = analysis::analyse({{path}});
    ASSERT_EQ(profile.functions.size(), 2);
    for (const analysis::Function& function : profile.functions) {
        EXPECT_EQ(function.times.total, function.name == "[kernel]" ? samples * 10 / 4 : samples * 10) << function.name;
    }
}

}  // namespace
}  // namespace fulcrum::testing
