"""A real server for tools to call. Whatever it has been given no reply for, it holds open."""

import json
import socketserver
import threading
from collections import Counter
from select import select

DROP = object()


class Service(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.hung_up = {}, Counter(), Counter()
        self.orders, self.hidden = [], set()
        """(name, key) for each commit; and the names that `find` doesn't show yet."""
        self.env = {"TEST_SERVICE_PORT": str(self.server_address[1])}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def commits(self, name):
        return [key for ordered, key in self.orders if ordered == name]


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        service, line = self.server, self.rfile.readline()
        if not line:
            return
        verb, name, *key = json.loads(line)
        if verb == "find":
            found = [
                ordered for ordered, it in service.orders if it == name and ordered not in service.hidden
            ]
            self._send(7 if found else None)
            return
        if verb == "order":
            service.orders.append((name, *key))
        service.requests[name] += 1
        while verb != "note" and name not in service.replies:
            if select([self.connection], [], [], 0.01)[0]:
                service.hung_up[name] += 1
                return
        if service.replies.get(name) is not DROP:
            self._send(service.replies.get(name))

    def _send(self, value):
        self.wfile.write(json.dumps(value).encode() + b"\n")
