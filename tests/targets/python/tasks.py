"""`tasks.py NAME COUNT` parks tasks. A comment `# at X` lets a test find its line."""
import asyncio
import sys


class Awaitable:
    def __await__(self):
        yield from query().__await__()  # at awaitable


async def query():
    await asyncio.sleep(1000)  # at query


async def rows():
    yield await Awaitable()  # at rows


async def handle():
    async for _ in rows():  # at handle
        pass


async def idle():
    await asyncio.Event().wait()


async def asyncio_main(count):
    tasks = [asyncio.ensure_future(idle() if i % 4 else handle()) for i in range(count)]
    if hasattr(tasks[0], "set_name"):
        tasks[0].set_name("first request")
    await asyncio.sleep(0)
    asyncio.get_event_loop().call_soon(lambda: print("ready", flush=True))
    await asyncio.wait(tasks)


async def left():
    await asyncio.sleep(0)


async def right():
    await asyncio.sleep(0)


async def go_left():
    await left()
    await left()


async def go_right():
    await right()


async def restless_main(count):
    print("ready", flush=True)
    while True:
        await asyncio.gather(*[go_left() if i % 2 else go_right() for i in range(count)])


def backend():
    import gevent
    gevent.sleep(1000)  # at backend


def request():
    list(map(lambda _: backend(), [0]))  # at request


def gevent_main(count):
    import gevent
    greenlets = [gevent.spawn(request) for _ in range(count)]
    gevent.spawn(print, "ready", flush=True)
    gevent.joinall(greenlets)


def switching_main(count):
    import gevent

    def ping_inner():
        gevent.sleep(0)

    def ping():
        while True:
            list(map(lambda _: ping_inner(), [0]))

    def pong():
        while True:
            sum(range(100))
            gevent.sleep(0)

    greenlets = [gevent.spawn(ping if i % 2 else pong) for i in range(count)]
    print("ready", flush=True)
    gevent.joinall(greenlets)


started = globals()[sys.argv[1] + "_main"](int(sys.argv[2]))
asyncio.run(started)
