"""The store cut short or overwritten with zeros, between two runs of the app."""

from tests.torture.ledger import assert_sound, copy_of

FAULT = "Chat store truncated or overwritten with zeros"
MUST_HOLD = (
    "the damaged file is set aside unchanged, all of the automatic backup and every message on "
    "an intact page come back, the person is told what is missing, and the next message works"
)
PAGE, TABLE_LEAF = 4_096, 0x0D


def truncated(content, random):
    return content[: random.randrange(PAGE, len(content) - PAGE)]


def emptied(content, random):
    return b""


def all_zeros(content, random):
    return bytes(len(content))


def zeros_at_the_start(content, random):
    return bytes(size := random.randrange(16, len(content) // 2)) + content[size:]


def zeros_in_the_middle(content, random):
    start = random.randrange(PAGE, len(content) // 2)
    size = random.randrange(8 * PAGE, len(content) // 2)
    return content[:start] + bytes(size) + content[start + size :]


def run(bench):
    place = bench.place("home")
    store, backup = place.home.store, place.home.root / "chats-backup.db"
    with place.start() as app:
        app.import_from(bench.export_of(20, "before the backup"))
        app.open_chat()
        app.turn(bench.sentence())
        app.import_from(bench.export_of(60, "after the backup"))
        app.open_chat()
        app.turn(bench.sentence())
    whole = {path: path.read_bytes() for path in (store, backup)}
    everything, backed_up = _messages(store), _messages(backup)
    assert backed_up < everything
    kinds = [truncated, zeros_at_the_start]
    kinds = bench.count([*kinds, zeros_in_the_middle] * 5 + [emptied, all_zeros], kinds)
    rescued = 0
    for damage in kinds:
        with bench.trial(damage.__name__.replace("_", " ")):
            for path in place.home.root.glob("chats*"):
                path.unlink()
            backup.write_bytes(whole[backup])
            store.write_bytes(damaged := damage(whole[store], bench.random))
            back = _recover(bench, place, damaged)
            assert backed_up <= back, f"{len(backed_up - back)} messages of the backup are gone"
            readable = _on_intact_pages(everything, whole[store], damaged)
            assert readable <= back, f"{len(readable - back)} readable messages are gone"
            assert back <= everything, "a message came back changed"
            rescued += len(back - backed_up)
    newer = len(everything - backed_up) * len(kinds)
    bench.figures.append(f"{rescued:,} of {newer:,} messages newer than the backup came back")


def _recover(bench, place, damaged):
    """Returns the messages that came back."""
    with place.start() as app:
        app.sees("was damaged", 30)
        said = " ".join(app.notices())
        [aside] = place.home.root.glob("chats-damaged-*.db")
        assert aside.name in said and "missing" in said, said
        app.open_chat()
        reply = app.turn(bench.sentence())
    assert aside.read_bytes() == damaged, "the damaged file was changed"
    back = _messages(place.home.store)
    new = {message for message in back if message[0] >= reply["id"] - 1}
    assert len(new) == 2, "the next message is not stored"
    return back - new


def _messages(store):
    with copy_of(store) as db:
        assert_sound(db)
        return set(db.execute("SELECT id, role, text, state FROM messages"))


def _on_intact_pages(messages, whole, damaged):
    """Found by their bytes, which owes nothing to the app's own reader."""
    pages = (damaged[at : at + PAGE] for at in range(0, len(damaged), PAGE))
    intact = b"".join(
        page
        for number, page in enumerate(pages)
        if page[0] == TABLE_LEAF and page == whole[number * PAGE : (number + 1) * PAGE]
    )
    return {message for message in messages if "".join(message[1:]).encode() in intact}
