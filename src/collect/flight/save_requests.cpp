#include "collect/flight/save_requests.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/failure.h"
#include "base/output.h"
#include "wire/handshake.h"

namespace fulcrum::collect {
namespace {

// The file itself is replaced at each trim, so this goes by its folder.
wire::SocketAddress address_for(const std::string& recording) {
    const std::filesystem::path file = std::filesystem::absolute(Destination(recording).file);
    struct stat folder = {};
    stat(file.parent_path().c_str(), &folder);
    const std::string key = fmt::format("{} {} {}", folder.st_dev, folder.st_ino, file.filename().string());
    wire::Ticket name = {};
    fmt::format_to_n(name.socket_name.data(), name.socket_name.size(), "fulcrum-{:016x}",
                     hash_bytes(key.data(), key.size()));
    return wire::SocketAddress(name);
}

uid_t user_of_peer(const Descriptor& socket) {
    ucred peer = {0, static_cast<uid_t>(-1), 0};
    socklen_t size = sizeof peer;
    getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.uid;
}

}  // namespace

Descriptor listen_for_saves(const std::string& recording) {
    const wire::SocketAddress address = address_for(recording);
    Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const bool listens = bind(listener.get(), reinterpret_cast<const sockaddr*>(&address.address), address.size) == 0 &&
                         listen(listener.get(), SOMAXCONN) == 0;
    return listens ? std::move(listener) : Descriptor();
}

Descriptor next_asker(const Descriptor& listener) {
    Descriptor asker(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!asker || user_of_peer(asker) == geteuid() || user_of_peer(asker) == 0) return asker;
    answer_asker(asker, false, "that run is another user's. Save it as that user, or as root.");
    return Descriptor();
}

void answer_asker(const Descriptor& asker, bool is_saved, const std::string& text) {
    const std::string answer = (is_saved ? "+" : "-") + text;
    send(asker.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
}

std::string ask_to_save(const std::string& recording) {
    struct stat file = {};
    if (stat(recording.c_str(), &file) != 0)
        throw Failure("cannot find {}: {}. Name the file that the run was given with -o.", recording, error_text());
    const wire::SocketAddress address = address_for(recording);
    const Descriptor run(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    // Anyone can take a socket's name.
    if (connect(run.get(), reinterpret_cast<const sockaddr*>(&address.address), address.size) != 0 ||
        (user_of_peer(run) != file.st_uid && user_of_peer(run) != 0))
        throw Failure("no run with --last is recording to {} here. It drops nothing then, and `cp` copies it.",
                      recording);
    std::array<char, 8192> answer = {};
    if (recv(run.get(), answer.data(), answer.size() - 1, 0) <= 0)
        throw Failure("the run has ended, and {} has its last moments.", recording);
    if (answer[0] != '+') throw Failure("{}", &answer[1]);
    return std::filesystem::path(Destination(recording).file).replace_filename(&answer[1]);
}

}  // namespace fulcrum::collect
