import asyncio
import threading
import weakref

from tests.support.waiting import until


class Cycle:
    def __init__(self):
        self.itself = self


async def test_cycles_are_collected_and_only_on_the_interface_thread(qt):
    threads = set()

    def litter():
        for _number in range(20_000):
            weakref.finalize(Cycle(), lambda: threads.add(threading.current_thread()))

    await asyncio.to_thread(litter)
    assert await until(lambda: threads, 10) == {threading.main_thread()}
