// Makes each of some calls while a long kernel runs, and prints whether it waited for the kernel. For nvcc.
// Under `fulcrum trace --stopped`, only those calls are recorded.
#include <fulcrum.h>

#include <cstdio>
#include <vector>

__global__ void occupy(long cycles) {
    for (const long start = clock64(); clock64() - start < cycles;) {
    }
}

__device__ char symbol[64];
static cudaEvent_t ended;

// The first try loads whatever code the call needs, which waits too.
template <class Prepare, class Call>
void probe(const char* text, Prepare prepare, Call call) {
    prepare(), call(), cudaDeviceSynchronize();
    prepare();
    occupy<<<1, 1>>>(200'000'000);
    cudaEventRecord(ended);
    FULCRUM_START();
    const cudaError_t result = call();
    FULCRUM_STOP();
    const bool waited = cudaEventQuery(ended) == cudaSuccess;
    cudaDeviceSynchronize();
    std::printf("%s %s\n", result != cudaSuccess ? "failed" : waited ? "true" : "false", text);
}

#define PROBE_AFTER(prepare, ...) \
    probe(                        \
        #__VA_ARGS__, [&] { prepare; }, [&] { return __VA_ARGS__; })
#define PROBE(...) PROBE_AFTER(, __VA_ARGS__)

int main() {
    constexpr size_t small = 64, large = 64 << 20;
    constexpr auto in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost, within = cudaMemcpyDeviceToDevice;
    constexpr auto on_host = cudaMemcpyHostToHost, either = cudaMemcpyDefault;
    std::vector<char> cells(2 * large);
    char* const pageable = cells.data();
    char *device = nullptr, *pinned = nullptr, *managed = nullptr, *block = nullptr;
    cudaStream_t stream = nullptr;
    if (cudaMalloc(&device, 2 * large) != cudaSuccess) return std::puts("no device"), 3;
    cudaMallocHost(&pinned, 2 * large), cudaMallocManaged(&managed, 2 * small), cudaEventCreate(&ended);

    PROBE(cudaDeviceSynchronize());
    PROBE(cudaStreamSynchronize(nullptr));
    PROBE(cudaEventSynchronize(ended));
    PROBE(cudaStreamWaitEvent(nullptr, ended));

    PROBE(cudaMemcpy(device, pageable, small, in));
    PROBE(cudaMemcpy(device, pageable, 64 << 10, in));
    PROBE(cudaMemcpy(device, pageable, (64 << 10) + 1, in));
    PROBE(cudaMemcpy(device, pageable, 1 << 20, in));
    PROBE(cudaMemcpy(device, pageable, large, in));
    PROBE(cudaMemcpy(device, pinned, small, in));
    PROBE(cudaMemcpy(pageable, device, small, out));
    PROBE(cudaMemcpy(pinned, device, small, out));
    PROBE(cudaMemcpy(device, device + large, large, within));
    PROBE(cudaMemcpy(pageable, pageable + large, small, on_host));
    PROBE(cudaMemcpy(pageable, device, small, either));
    PROBE(cudaMemcpy(device, device + large, small, either));
    PROBE(cudaMemcpy2D(pageable, small, device, small, small, 2, out));
    PROBE(cudaMemcpyToSymbol(symbol, pageable, small));
    PROBE(cudaMemcpyFromSymbol(pageable, symbol, small));

    PROBE(cudaMemcpyAsync(device, pageable, small, in));
    PROBE(cudaMemcpyAsync(device, pageable, 64 << 10, in));
    PROBE(cudaMemcpyAsync(device, pageable, 256 << 10, in));
    PROBE(cudaMemcpyAsync(device, pageable, 1 << 20, in));
    PROBE(cudaMemcpyAsync(device, pageable, 2 << 20, in));
    PROBE(cudaMemcpyAsync(device, pageable, 4 << 20, in));
    PROBE(cudaMemcpyAsync(device, pageable, large, in));
    PROBE(cudaMemcpyAsync(device, pinned, large, in));
    PROBE(cudaMemcpyAsync(pageable, device, small, out));
    PROBE(cudaMemcpyAsync(pinned, device, small, out));
    PROBE(cudaMemcpyAsync(managed, device, small, out));
    PROBE(cudaMemcpyAsync(device, device + large, small, within));
    PROBE(cudaMemcpyAsync(pageable, pageable + large, small, on_host));
    PROBE(cudaMemcpyAsync(pinned, pinned + large, small, on_host));
    PROBE(cudaMemcpyAsync(pageable, device, small, either));
    PROBE(cudaMemcpyAsync(pinned, device, small, either));
    PROBE(cudaMemcpyAsync(device, pageable, small, either));
    PROBE(cudaMemcpy2DAsync(pageable, small, device, small, small, 2, out));
    PROBE(cudaMemcpyFromSymbolAsync(pageable, symbol, small, 0, out));

    PROBE(cudaMemset(device, 0, small));
    PROBE(cudaMemset(pinned, 0, small));
    PROBE(cudaMemset(managed, 0, small));
    PROBE(cudaMemsetAsync(pinned, 0, small));

    PROBE(cudaMalloc(&block, large));
    PROBE(cudaHostAlloc(&block, small, 0));
    PROBE(cudaFree(nullptr));
    PROBE_AFTER(cudaMalloc(&block, small), cudaFree(block));
    PROBE_AFTER(cudaMallocHost(&block, small), cudaFreeHost(block));
    PROBE_AFTER(cudaHostRegister(pageable, large, 0), cudaHostUnregister(pageable));
    PROBE_AFTER(cudaMallocAsync(&block, small, nullptr), cudaFreeAsync(block, nullptr));
    PROBE_AFTER(cudaStreamCreate(&stream), cudaStreamDestroy(stream));
}
