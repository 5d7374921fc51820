"""A pytest plugin for Wine, where no real engine can be had: leaves out what needs one."""

FETCH_THEIR_OWN = ("through_ollama", "conda_forge_is_the_last_resort")


def needs_an_engine(item):
    return "real_engine" in item.fixturenames or any(w in item.name for w in FETCH_THEIR_OWN)


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[*filter(needs_an_engine, items)])
    items[:] = [item for item in items if not needs_an_engine(item)]
