/* Stands in for NVIDIA's management library: two large GPUs on buses 0x10 and 0x80, and a small one
 * on 0x81. */
#include <stdint.h>
#include <stdio.h>

struct memory {
    unsigned long long total, free, used;
};

struct pci {
    char old_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

static const struct gpu {
    const char *uuid, *name;
    unsigned bus, gib;
    int major, minor;
} gpus[] = {
    {"GPU-aaaa0000-0000-0000-0000-000000000000", "Large", 0x10, 80, 9, 0},
    {"GPU-bbbb1111-1111-1111-1111-111111111111", "Large", 0x80, 80, 9, 0},
    {"GPU-cccc2222-2222-2222-2222-222222222222", "Small", 0x81, 16, 7, 5},
};

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlSystemGetCudaDriverVersion(int *version)
{
    *version = 12040;
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = sizeof gpus / sizeof *gpus;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const struct gpu **gpu)
{
    *gpu = &gpus[index];
    return 0;
}

int nvmlDeviceGetUUID(const struct gpu *gpu, char *text, unsigned size)
{
    snprintf(text, size, "%s", gpu->uuid);
    return 0;
}

int nvmlDeviceGetName(const struct gpu *gpu, char *text, unsigned size)
{
    snprintf(text, size, "%s", gpu->name);
    return 0;
}

int nvmlDeviceGetMemoryInfo(const struct gpu *gpu, struct memory *memory)
{
    *memory = (struct memory){.total = (uint64_t)gpu->gib << 30};
    return 0;
}

int nvmlDeviceGetCudaComputeCapability(const struct gpu *gpu, int *major, int *minor)
{
    *major = gpu->major;
    *minor = gpu->minor;
    return 0;
}

int nvmlDeviceGetPciInfo_v3(const struct gpu *gpu, struct pci *pci)
{
    *pci = (struct pci){.bus = gpu->bus};
    return 0;
}
