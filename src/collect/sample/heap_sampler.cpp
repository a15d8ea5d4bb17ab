#include "collect/sample/heap_sampler.h"

#include "collect/launch/ring_reader.h"

namespace fulcrum::collect {

bool HeapSampler::take(const RingEvent& event) {
    return take_as<wire::BlockTaken, wire::BlockReleased>(event, [&](const auto& fixed, auto rest) {
        if (event.thread() != nullptr && recorder_.in_window(fixed.time)) take(event, fixed, rest);
    });
}

void HeapSampler::take(const RingEvent& from, const wire::BlockTaken& event, std::string_view frames) {
    const Stack stack = {run_.rings->ids_of(from, frames), static_cast<unwind::WalkEnd>(event.walk_end)};
    Track& track = *from.thread()->track;
    recorder_.introduce(track);
    recorder_.writer().write(recording::BlockTaken{{},
                                                   track.record.id,
                                                   recorder_.stack_id(stack),
                                                   saturating_sub(event.time, recorder_.origin()),
                                                   event.address,
                                                   event.bytes,
                                                   event.interval});
}

void HeapSampler::take(const RingEvent& from, const wire::BlockReleased& event, std::string_view /*rest*/) {
    recorder_.writer().write(recording::BlockReleased{
        {}, static_cast<uint32_t>(from.process.pid), saturating_sub(event.time, recorder_.origin()), event.address});
}

}  // namespace fulcrum::collect
