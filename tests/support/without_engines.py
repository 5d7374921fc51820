"""A pytest plugin for Wine, where no real engine can be had: leaves out what needs one."""

NEEDS_AN_ENGINE = {"real_engine", "ollama"}


def pytest_collection_modifyitems(config, items):
    left_out = [item for item in items if NEEDS_AN_ENGINE & {*item.fixturenames}]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]
