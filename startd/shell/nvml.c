/* The library is loaded at run time, and these few declarations stand in for its header, so that
 * croft builds and runs without either. */
#include "startd/shell/nvml.h"

#include <dlfcn.h>

#include "common/config/text.h"

enum {
    NVML_SUCCESS = 0,
    NVML_TEXT_BYTES = 96,
    SHORT_ID_LENGTH = sizeof "GPU-12345678" - 1,
    MIB = 1 << 20,
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_pci {
    char old_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

struct nvml {
    int (*init)(void);
    int (*shutdown)(void);
    int (*cuda_version)(int *version);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, void **device);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*name)(void *device, char *text, unsigned size);
    int (*memory)(void *device, struct nvml_memory *memory);
    int (*capability)(void *device, int *major, int *minor);
    int (*pci)(void *device, struct nvml_pci *pci);
};

static bool bind_functions(void *library, struct nvml *nvml)
{
    const struct {
        const char *name;
        void *place;
    } functions[] = {
        {"nvmlInit_v2", &nvml->init},
        {"nvmlShutdown", &nvml->shutdown},
        {"nvmlSystemGetCudaDriverVersion", &nvml->cuda_version},
        {"nvmlDeviceGetCount_v2", &nvml->count},
        {"nvmlDeviceGetHandleByIndex_v2", &nvml->device},
        {"nvmlDeviceGetUUID", &nvml->uuid},
        {"nvmlDeviceGetName", &nvml->name},
        {"nvmlDeviceGetMemoryInfo", &nvml->memory},
        {"nvmlDeviceGetCudaComputeCapability", &nvml->capability},
        {"nvmlDeviceGetPciInfo_v3", &nvml->pci},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function)
            return false;
        memcpy(functions[i].place, &function, sizeof function);
    }
    return true;
}

static bool is_visible(unsigned index, const char *uuid)
{
    const char *list = g_getenv("CUDA_VISIBLE_DEVICES");
    g_auto(GStrv) listed = text_split_list(list);
    g_autofree char *number = g_strdup_printf("%u", index);
    for (char **item = listed; *item; item++)
        if (g_str_equal(*item, number) || (text_after(*item, "GPU-") && text_after(uuid, *item)))
            return true;
    return !list;
}

/* What the device will not tell is left out. */
static void describe(const struct nvml *nvml, void *device, struct classad *gpu)
{
    char name[NVML_TEXT_BYTES] = "";
    struct nvml_memory memory;
    struct nvml_pci pci;
    int major, minor, version;
    if (nvml->name(device, name, sizeof name) == NVML_SUCCESS)
        classad_set_string(gpu, "DeviceName", name);
    if (nvml->memory(device, &memory) == NVML_SUCCESS)
        classad_set_integer(gpu, "GlobalMemoryMb", (int64_t)(memory.total / MIB));
    if (nvml->capability(device, &major, &minor) == NVML_SUCCESS)
        classad_set_real(gpu, "Capability", (major * 10 + minor) / 10.0);
    if (nvml->cuda_version(&version) == NVML_SUCCESS)
        classad_set_integer(gpu, "MaxSupportedVersion", version);
    if (nvml->pci(device, &pci) != NVML_SUCCESS)
        return;
    g_autofree char *bus_id = g_strdup_printf("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
    classad_set_string(gpu, "DevicePciBusId", bus_id);
}

static void add_gpus(const struct nvml *nvml, struct classad_context *context, GPtrArray *gpus)
{
    unsigned count = 0;
    nvml->count(&count);
    for (unsigned index = 0; index < count; index++) {
        void *device = NULL;
        char uuid[NVML_TEXT_BYTES] = "";
        if (nvml->device(index, &device) != NVML_SUCCESS ||
            nvml->uuid(device, uuid, sizeof uuid) != NVML_SUCCESS || !is_visible(index, uuid))
            continue;
        struct classad *gpu = classad_create(context);
        g_autofree char *id = g_strndup(uuid, SHORT_ID_LENGTH);
        classad_set_string(gpu, "Id", id);
        classad_set_string(gpu, "DeviceUuid",
                           uuid + strlen(text_after(uuid, "GPU-") ? "GPU-" : ""));
        classad_set_integer(gpu, "DeviceIndex", index);
        describe(nvml, device, gpu);
        g_ptr_array_add(gpus, gpu);
    }
}

GPtrArray *nvml_find_gpus(struct classad_context *context)
{
    GPtrArray *gpus = classad_array_create();
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_NODELETE);
    struct nvml nvml;
    if (library && bind_functions(library, &nvml) && nvml.init() == NVML_SUCCESS) {
        add_gpus(&nvml, context, gpus);
        nvml.shutdown();
    }
    if (library)
        dlclose(library);
    return gpus;
}
