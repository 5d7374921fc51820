/* Stands in for NVIDIA's management library. NVML_STUB picks a fault: hang, crash or wrap. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct { unsigned long long total, free, used; } Memory;
static const struct { const char *name; unsigned long long total, free; int major, minor, display; } cards[] = {
    {"NVIDIA GeForce RTX 2060 SUPER", 8192, 7769, 7, 5, 1},
    {"NVIDIA GeForce RTX 4070", 12282, 11976, 8, 9, 0},
};
#define CARD cards[(intptr_t)handle - 1]

static int asked(const char *fault) { return getenv("NVML_STUB") && !strcmp(getenv("NVML_STUB"), fault); }

int nvmlInitWithFlags(unsigned flags) {
    if (asked("hang")) sleep(600);
    if (asked("crash")) abort();
    return 0;
}
int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { strncpy(text, "591.86", size); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) { *handle = (void *)(intptr_t)(index + 1); return 0; }
int nvmlDeviceGetName(void *handle, char *text, unsigned size) { strncpy(text, CARD.name, size); return 0; }
int nvmlDeviceGetDisplayActive(void *handle, int *active) { *active = CARD.display; return 0; }
int nvmlDeviceGetCudaComputeCapability(void *handle, int *major, int *minor) {
    *major = CARD.major;
    *minor = CARD.minor;
    return 0;
}
int nvmlDeviceGetMemoryInfo(void *handle, Memory *memory) {
    memory->total = CARD.total << 20;
    memory->free = (asked("wrap") ? 4194000ULL : getenv("NVML_FREE") ? atoll(getenv("NVML_FREE")) : CARD.free) << 20;
    memory->used = memory->total - memory->free;
    return 0;
}
