/* Stands in for Vulkan's loader: a Steam Deck's chip, a Radeon card and a software renderer. */
#include <string.h>

static unsigned chips[3][5] = {
    {0, 101, 0x1002, 0x163f, 1}, {0, 102, 0x1002, 0x7550, 2}, {0, 1, 0x10005, 0, 4}};

int vkCreateInstance(unsigned *wish, void *allocator, void **instance) { return *wish != 1; }

int vkEnumeratePhysicalDevices(void *instance, unsigned *count, void **devices) {
    for (*count = 0; *count < 3; ++*count) devices[*count] = chips[*count];
    return 0;
}

void vkGetPhysicalDeviceProperties(void *device, void *properties) {
    memcpy(properties, device, sizeof chips[0]);
}
