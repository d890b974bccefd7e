"""The `npamp` command, in a process that is set up as the Rust program's would be."""

import os
import signal
import sys

from . import _native


def main() -> int:
    """Runs the command with this process's arguments, and gives its exit status."""
    # Python's handler only sets a flag. It is not installed if the parent ignored the signal.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        # Python ignores this one and SIGPIPE, and Rust only SIGPIPE.
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        _open_standard_streams()
    return _native.command(["npamp", *sys.argv[1:]])


def _open_standard_streams() -> None:
    """Otherwise a file could get the number of a closed one, and be written to in its place."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


if __name__ == "__main__":
    sys.exit(main())
