#include <unistd.h>

#include <regex>

#include "support/expect.h"

namespace fulcrum::testing {
namespace {

Result with_settings(const std::string& toml, const Words& words, const Words& variables = {}) {
    const Path project = fresh_path("project");
    std::filesystem::create_directory(project);
    write_file(project / "fulcrum.toml", toml);
    Result result = run_in(project / "deeper", variables + Words{fulcrum_path()} + words);
    for (size_t at = 0; (at = result.out.find(project)) != std::string::npos;)
        result.out.erase(at, project.string().size());
    return result;
}

TEST(Settings, FlagBeatsVariableBeatsFile) {
    const auto recorded = [](const Words& flags, const Words& variables) {
        return with_settings("output = 'from-file'\n", Words{"sample"} + flags + Words{"--", "true"}, variables).err;
    };
    EXPECT_TRUE(mentions(recorded({}, {}), "report from-file"));
    EXPECT_TRUE(mentions(recorded({}, {"FULCRUM_OUTPUT=from-variable"}), "report from-variable"));
    EXPECT_TRUE(mentions(recorded({"-o", "from-flag"}, {"FULCRUM_OUTPUT=from-variable"}), "report from-flag"));
}

TEST(Settings, ConfigSaysWhereEachCameFromAndCanBeReadBack) {
    const std::string shown =
        with_settings("[trace]\nlocks = true\nfunction = ['a', 'b']\n", {"config", "trace"}, {"FULCRUM_TRACE_DELAY=2"})
            .out;
    for (const char* line : {R"(locks = true +# /fulcrum.toml:2)", R"(function = \["a", "b"\] +# /fulcrum.toml:3)",
                             "delay = 2 +# FULCRUM_TRACE_DELAY", "frequency = 397 +# default"})
        EXPECT_TRUE(std::regex_search(shown, std::regex(line))) << line << "\n" << shown;
    const Result again = with_settings(with_settings("", {"config"}).out, {"trace", "--", "true"});
    EXPECT_EQ(again.status, 0) << again.err;
}

TEST(Settings, FilesAsPeopleSaveThemMeanTheSame) {
    const std::string clean = with_settings("[trace]\nevery-call = true\nticks = 'timer'\n", {"config"}).out;
    EXPECT_TRUE(mentions(clean, "every-call = true"));
    EXPECT_EQ(with_settings("\xef\xbb\xbf[ Trace ] \r\n  EVERY_CALL=true \r\n\tTicks = \" Timer \"", {"config"}).out,
              clean);
}

TEST(Settings, MistakesGetTheirPlaceAndTheNearestName) {
    const Result misspelt = with_settings("\n[sample]\nfrequncy = 10\n", {"sample", "--", "echo", "ran"});
    EXPECT_EQ(misspelt.status, 125);
    EXPECT_EQ(misspelt.out, "");
    EXPECT_TRUE(
        mentions(misspelt.err, "fulcrum.toml:3: there is no setting frequncy in [sample]. The nearest is frequency."));
    EXPECT_TRUE(mentions(with_settings("frequency = 0\n", {"sample", "--", "true"}).err, "fulcrum.toml:1: frequency"));
    EXPECT_TRUE(mentions(with_settings("\nfrequency = [\n", {"config"}).err, "fulcrum.toml:"));
    for (const char* malformed : {"é = 1", "[\n", "[ ]"})
        EXPECT_TRUE(mentions(with_settings(malformed, {"config"}).err, "fulcrum.toml:1")) << malformed;
    EXPECT_TRUE(mentions(with_settings(std::string(70'000, '\n'), {"config"}).err, "64"));
    EXPECT_TRUE(mentions(with_settings("", {"config"}, {"FULCRUM_FREQUNCY=1"}).err, "nearest is FULCRUM_FREQUENCY"));
}

TEST(Settings, AnotherUsersFileIsNotRead) {
    REQUIRE_NAMESPACES();
    const Path folder = fresh_path("shared");
    std::filesystem::create_directory(folder);
    // Only root can give a file away. For anyone else, root's files are a stranger's inside a user namespace.
    const bool is_root = geteuid() == 0;
    must(is_root ? Words{"install", "-o", "65534", "/etc/passwd", folder / "fulcrum.toml"}
                 : Words{"ln", "-s", "/etc/passwd", folder / "fulcrum.toml"});
    const Result result =
        run_in(folder, (is_root ? Words() : Words{"unshare", "-Ur"}) + Words{fulcrum_path(), "config"});
    EXPECT_EQ(result.status, 0);
    EXPECT_TRUE(mentions(result.err, "is another user's"));
}

TEST(Manuals, ManAndTheShellsReadWhatIsGenerated) {
    write_file(scratch() / "page.1", must({fulcrum_path(), "manual", "causal"}));
    const Result page = run({"env", "MANWIDTH=120", "man", "--warnings", "-l", "page.1"});
    EXPECT_TRUE(mentions(page.out, "--until-confident"));
    EXPECT_EQ(page.err, "");
    for (const std::string shell : {"bash", "zsh", "fish"}) {
        write_file(scratch() / ("complete." + shell), must({fulcrum_path(), "completion", shell}));
        must({shell, "-n", "complete." + shell});
    }
    const std::string ask =
        R"sh(. ./complete.bash; COMP_WORDS=(fulcrum trace --lo); COMP_CWORD=2; _fulcrum fulcrum --lo trace; echo "${COMPREPLY[@]}")sh";
    EXPECT_EQ(must({"bash", "-c", ask}), "--locks\n");
    EXPECT_TRUE(mentions(must({"fish", "-c", "source complete.fish; complete -C 'fulcrum export --format spe'"}),
                         "speedscope"));
}

}  // namespace
}  // namespace fulcrum::testing
