#include <regex>
#include <sstream>
#include <thread>

#include "support/every_mode.h"
#include "support/expect.h"
#include "support/processor.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

namespace fs = std::filesystem;

Path old_sysroot() { return build_folder() / "sysroot" / (processor_name + std::string("-conda-linux-gnu/sysroot")); }

// A folder that the ordinary user owns.
Path home_with_space() {
    Path folder = fresh_path("a home");
    must(as_ordinary_user() + Words{"mkdir", folder});
    return folder;
}

// The working tree as a clone of it, built with the main build's cache and against the old glibc if that is there.
const Path& built_clone() {
    static const Path clone = [] {
        const Path origin = fresh_path("origin");
        const Path sources = fs::canonical(source_path("../.."));
        fs::create_directory(origin);
        for (const char* part :
             {"CMakeLists.txt", "LICENSE", "README.md", ".gitignore", "docs", "examples", "include", "packaging",
              "python", "scripts", "src", "web/CMakeLists.txt", "web/assets.S.in", "web/src"})
            must({"env", "--chdir", sources, "cp", "-r", "--parents", part, origin});
        must({"env", "--chdir", origin, "sh", "-c",
              "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test"});
        Path made = fresh_path("a clone");
        must({"git", "clone", "-q", "file://" + origin.string(), made});
        must({"cmake", "-S", made, "-B", made / "build", "-G", FULCRUM_GENERATOR, "-DFULCRUM_WARNINGS_AS_ERRORS=ON",
              "-DFULCRUM_CACHE=" + (build_folder() / "ccache").string(),
              "-DFULCRUM_SYSROOT=" + (fs::exists(old_sysroot()) ? old_sysroot().string() : "")});
        const Result built = Command({"cmake", "--build", made / "build", "--parallel",
                                      std::to_string(std::thread::hardware_concurrency())})
                                 .finish(500);
        if (built.status != 0) throw std::runtime_error(built.out.substr(built.out.size() * 9 / 10) + built.err);
        return made;
    }();
    return clone;
}

TEST(Packages, DebianOnesHoldAllAndKeepTheStandInsApart) {
    const Path packages = fresh_path("debs");
    must({"cpack", "--config", build_folder() / "CPackConfig.cmake", "-G", "DEB", "-B", packages});
    const Path home = home_with_space();
    must(as_ordinary_user() + Words{"sh", "-c", R"(dpkg-deb -x "$0"/fulcrum_*.deb "$1")", packages, home});
    const Path prefix = home / "usr";
    expect_every_mode(as_ordinary_user() + Words{prefix / "bin/fulcrum"}, home, build("churn.cpp"));
    for (const char* path : {"share/man/man1/fulcrum-trace.1", "share/bash-completion/completions/fulcrum",
                             "share/doc/fulcrum/docs/tutorial.md"})
        EXPECT_TRUE(fs::exists(prefix / path)) << path;
    EXPECT_FALSE(fs::exists(prefix / "bin/coz") || fs::exists(prefix / "include/coz.h"));
    EXPECT_TRUE(mentions(must({"sh", "-c", R"(dpkg-deb -f "$0"/fulcrum_*.deb Depends)", packages}), "libdw1"));
    must(as_ordinary_user() + Words{"sh", "-c", R"(dpkg-deb -x "$0"/fulcrum-compat_*.deb "$1")", packages, home});
    EXPECT_TRUE(mentions(must({prefix / "bin/coz", "--version"}), "fulcrum"));

    write_file(home / "marked.c", "#include <fulcrum.h>\nint main(void) { FULCRUM_PROGRESS; return 0; }\n");
    must({"env", "--chdir", home, "PKG_CONFIG_PATH=" + (prefix / "share/pkgconfig").string(), "sh", "-c",
          "pkg-config --cflags --libs fulcrum | xargs cc marked.c"});
    write_file(home / "CMakeLists.txt",
               "cmake_minimum_required(VERSION 3.16)\nproject(marked C)\nfind_package(fulcrum 0.1 "
               "REQUIRED)\nadd_executable(marked marked.c)\ntarget_link_libraries(marked fulcrum::fulcrum)\n");
    must({"cmake", "-S", home, "-B", home / "build", "-DCMAKE_PREFIX_PATH=" + prefix.string()});
    must({"cmake", "--build", home / "build"});
}

TEST(Packages, CloneInstallsForAnOrdinaryUser) {
    const Path home = home_with_space();
    // For the manifest.
    fs::permissions(built_clone() / "build", fs::perms::all);
    must(as_ordinary_user() + Words{"cmake", "--install", built_clone() / "build", "--prefix", home});
    fs::remove(built_clone() / "build/install_manifest.txt");
    expect_every_mode(as_ordinary_user() + Words{home / "bin/fulcrum"}, home, build("churn.cpp"));
}

TEST(Packages, TarballNeedsOnlyTheOldGlibc) {
    REQUIRE(fs::exists(old_sysroot()), "scripts/set-up could not install glibc 2.28");
    const Path packages = fresh_path("tarballs");
    must({"cpack", "--config", built_clone() / "build/CPackConfig.cmake", "-G", "TGZ", "-B", packages});
    const Path home = home_with_space();
    must(as_ordinary_user() +
         Words{"sh", "-c", R"(for file in "$0"/*.tar.gz; do tar -xf "$file" -C "$1" --strip-components 1; done)",
               packages, home});
    const std::string needs = must(
        {"sh", "-c",
         R"(find "$0" -type f \( -name fulcrum -path '*/bin/*' -o -name '*.so*' \) -exec objdump -p {} + | grep -E 'NEEDED|0x.* [A-Z]+_[0-9.]+$' | grep -v '^[0-9]')",
         home});
    std::istringstream lines(needs);
    const std::regex allowed(R"(.* (GLIBC_2\.(1?\d|2[0-8])(\.\d)?|lib(c|m|dl|pthread|resolv|Zydis)\.so\.[0-9.]+|)" +
                             Path(loader_path).filename().string() + ")");
    for (std::string line; std::getline(lines, line);) EXPECT_TRUE(std::regex_match(line, allowed)) << line;
    EXPECT_TRUE(mentions(needs, "GLIBC_2.28"));

    // The old loader and libraries take the place of this machine's, in a mount namespace.
    REQUIRE_NAMESPACES();
    const Words on_old_glibc = {"unshare",
                                "-Urm",
                                "sh",
                                "-c",
                                R"(mount --bind "$0/${1##*/}" "$1" && shift && LD_LIBRARY_PATH=$0 exec "$@")",
                                old_sysroot() / "lib64",
                                loader_path};
    const Path program = fresh_path("old-churn");
    must({"g++", "-O2", "-g", "-c", "-I", home / "include", source_path("churn.cpp"),
          source_path("../../packaging/portable/old_libc.cpp")});
    must({"g++", "churn.o", "old_libc.o", "-o", program, "--sysroot", old_sysroot(), "-B", old_sysroot() / "usr/lib64",
          "-L", old_sysroot() / "usr/lib64", "-static-libstdc++", "-static-libgcc", "-pthread", "-Wl,--no-as-needed",
          "-ldl"});
    EXPECT_EQ(must(on_old_glibc + Words{old_sysroot() / "usr/bin/getconf", "GNU_LIBC_VERSION"}), "glibc 2.28\n");
    const Path results = fresh_path("results");
    fs::create_directory(results);
    expect_every_mode(on_old_glibc + Words{home / "bin/fulcrum"}, results, program);
}

}  // namespace
}  // namespace fulcrum::testing
