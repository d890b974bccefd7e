"""For each line of input, prints the milliseconds that one of COUNT calls of `get` takes."""

import asyncio
import sys
import time

import npamp_sdk as npamp


async def main(
    module: str, count: str, locator: str, release: str, source: str | None = None
) -> None:
    policy: npamp.Trust = {"trust": ["ed.pub.pem", "ml.pub.pem"], "release": release}
    for _ in sys.stdin:
        started = time.perf_counter()
        for _call in range(int(count)):
            if module == "aio":
                await npamp.aio.get(locator, source=source, **policy)
            else:
                npamp.get(locator, source=source, **policy)
        print((time.perf_counter() - started) * 1000 / int(count))


asyncio.run(main(*sys.argv[1:]))
