"""What Vulkan's drivers say of the graphics chips. Only for a worker: a driver may crash."""

import ctypes
import struct
from typing import Any

_INSTANCE_CREATE_INFO, _INTEGRATED, _DISCRETE = 1, 1, 2
# VkPhysicalDeviceProperties begins with versions of the API and the driver, two ids and a type.
_PROPERTIES = struct.Struct("=5I")
_PROPERTIES_BYTES, _CREATE_INFO_BYTES, _MOST_DEVICES = 1_024, 64, 16


def chips(library: str) -> list[dict[str, Any]]:
    loader, instance = ctypes.CDLL(library, winmode=0), ctypes.c_void_p()
    wish = ctypes.create_string_buffer(struct.pack("=I", _INSTANCE_CREATE_INFO), _CREATE_INFO_BYTES)
    if loader.vkCreateInstance(wish, None, ctypes.byref(instance)):
        return []
    count, devices = ctypes.c_uint32(_MOST_DEVICES), (ctypes.c_void_p * _MOST_DEVICES)()
    if loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices) < 0:
        return []
    found = []
    for device in devices[: count.value]:
        properties = ctypes.create_string_buffer(_PROPERTIES_BYTES)
        loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(device), properties)
        _api, driver, vendor, model, kind = _PROPERTIES.unpack_from(properties)
        if kind in (_INTEGRATED, _DISCRETE):
            pci_id = f"{vendor:04x}:{model:04x}"
            found.append({"pci_id": pci_id, "integrated": kind == _INTEGRATED, "driver": driver})
    return found
