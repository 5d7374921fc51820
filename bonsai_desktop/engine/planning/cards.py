"""Which of a build's devices a model goes on."""

from dataclasses import dataclass, replace

from bonsai_desktop.engine.builds.build import Backend, Device
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.hardware import Hardware, looks_integrated

# Left free on each card, for the desktop and for what the estimates miss.
MARGIN_MIB = 400


@dataclass(frozen=True)
class Cards:
    """The graphics devices that a model goes on."""

    devices: tuple[Device, ...] = ()
    # The chip shares the system's memory, so the two budgets are one.
    shared: bool = False
    margin_mib: int = MARGIN_MIB

    @property
    def budget_mib(self) -> int:
        return sum(max(0, device.free_mib - self.margin_mib) for device in self.devices)


def cards_for(route: Route, hardware: Hardware, needed_mib: float) -> Cards:
    """The roomiest card, joined by others only if the model needs them: splitting is slower."""
    devices = _with_measured_memory(route, hardware)
    separate = [device for device in devices if not _is_integrated(device, hardware)]
    if not separate:
        return Cards(tuple(devices[:1]), shared=bool(devices))
    separate.sort(key=lambda device: -device.free_mib)
    choices = [Cards(tuple(separate[:count])) for count in range(1, len(separate) + 1)]
    return next((cards for cards in choices if cards.budget_mib >= needed_mib), choices[-1])


def _with_measured_memory(route: Route, hardware: Hardware) -> list[Device]:
    """NVIDIA's driver has just said what is free; the device list may be from long ago."""
    measured = [gpu for gpu in hardware.gpus if gpu.compute and gpu.vram_mib]
    devices = []
    for device in route.abilities.devices:
        if device.backend is route.backend:
            if twin := next((gpu for gpu in measured if gpu.name == device.name), None):
                measured.remove(twin)
                device = replace(device, total_mib=twin.vram_mib, free_mib=twin.vram_free_mib)
            devices.append(device)
    return devices


def _is_integrated(device: Device, hardware: Hardware) -> bool:
    """By the engine's word, else the driver's, and only then by the name."""
    if device.integrated is not None:
        return device.integrated
    named = [gpu.integrated for gpu in hardware.gpus if gpu.name == device.name]
    return device.backend is Backend.METAL or (named[0] if named else looks_integrated(device.name))
