"""A pytest plugin for Wine, where no real engine can be had: leaves out what needs one."""


def pytest_collection_modifyitems(config, items):
    left_out = [i for i in items if "real_engine" in i.fixturenames or "through_ollama" in i.name]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]
