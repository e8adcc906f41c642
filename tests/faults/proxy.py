"""A TCP proxy in front of our own Redis that can cut a connection at the worst moments."""

import select
import socket
import threading
from contextlib import suppress

CUTS = ("before the request", "inside the request", "after the request")


class Proxy:
    def __init__(self, port):
        self._upstream = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._armed = []
        self._lock = threading.Lock()
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self.cuts_made = 0
        self.silent = False  # swallow everything, as a network partition does
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut(self, when, marker):
        """Cut the next connection that sends `marker`. After the request, Redis has run it and its reply is lost."""
        with self._lock:
            self._armed.append((when, marker))

    def _take_cut(self, data):
        with self._lock:
            for cut in self._armed:
                if cut[1] in data:
                    self._armed.remove(cut)
                    self.cuts_made += 1
                    return cut[0]
        return None

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client):
        with suppress(OSError), client, socket.create_connection(self._upstream) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            losing_reply = False
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 20)
                if not data or (source is server and losing_reply):
                    return
                cut = self._take_cut(data) if source is client else None
                if cut in CUTS[:2]:
                    server.sendall(data[: len(data) // 2] if cut == CUTS[1] else b"")
                    return
                losing_reply = losing_reply or cut == CUTS[2]
                if not self.silent:
                    (server if source is client else client).sendall(data)
