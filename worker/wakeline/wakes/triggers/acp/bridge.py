"""The MCP server as an agent starts it: copies standard input and output to and from the socket that it is given.

The real server runs in the trigger host. So this starts at once, and the agent never has the way to Redis. It runs
without site-packages, and may import only the standard library.
"""

import os
import socket
import sys
import threading

_STDIN = 0
_CHUNK = 65_536


def main() -> None:
    with socket.socket(socket.AF_UNIX) as host:
        host.connect(sys.argv[1])
        threading.Thread(target=_copy_input, args=(host,), daemon=True).start()
        while chunk := host.recv(_CHUNK):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()


def _copy_input(host: socket.socket) -> None:
    while chunk := os.read(_STDIN, _CHUNK):
        host.sendall(chunk)
    host.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    main()
