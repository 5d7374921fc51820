/* Preloaded into the real engine: the driver lists its card, and then refuses to open it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

static int refuse(void) { return -7; /* VK_ERROR_EXTENSION_NOT_PRESENT */ }

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    void *(*real)(void *, const char *) =
        dlsym(dlopen("libvulkan.so.1", RTLD_NOW), "vkGetInstanceProcAddr");
    if (!strcmp(name, "vkGetInstanceProcAddr")) return vkGetInstanceProcAddr;
    return strcmp(name, "vkCreateDevice") ? real(instance, name) : refuse;
}
