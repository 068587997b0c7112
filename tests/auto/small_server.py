"""A small server with vLLM's metrics, which always has a request to decode on a stand-in GPU.

    PROGRAM [serve] --port PORT [--gpu GPU] [--api-key KEY]

A file named `fault` in the working folder spoils its page, and one named `rest` stops its requests. It notes each
request for the page in `asked-PORT`. It also listens on a second port, as a rendezvous would, and writes `strayed` if
anyone connects there.
"""

import ctypes
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

STEP_S, EDGES_S = 0.02, (0.025, 0.05, 0.5)
TOKENS = "vllm:inter_token_latency_seconds"


def option(name, otherwise=None):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else otherwise


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = Path("fault").read_text() if Path("fault").exists() else ""
        with open(f"asked-{option('--port')}", "a") as log:
            log.write("x")
        if fault == "hangs":
            return time.sleep(3)
        if fault.startswith("to ") and self.path == "/metrics":
            return self.answer(307, "", Location=fault[3:])
        if option("--api-key") and self.headers["Authorization"] != f"Bearer {option('--api-key')}":
            return self.answer(401, "")
        seen = list(latencies)
        lines = [f"vllm:generation_tokens_total {len(seen)}", "vllm:num_requests_running 1"]
        lines += [f'{TOKENS}_bucket{{le="{edge}"}} {sum(one <= edge for one in seen)}' for edge in EDGES_S]
        lines += [f"{TOKENS}_count {len(seen)}", f"{TOKENS}_sum {sum(seen)}"]
        self.answer(503 if fault == "status" else 200, {"huge": "#" * 9_000_000}.get(fault, "\n".join(lines)))

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def guard(rendezvous):
    rendezvous.accept()
    Path("strayed").touch()


latencies, driver = [], ctypes.CDLL("libnvidia-ml.so.1")
driver.stand_in_work.restype = ctypes.c_double
threading.Thread(target=guard, args=[socket.create_server(("127.0.0.1", 0))], daemon=True).start()
http = ThreadingHTTPServer(("127.0.0.1", int(option("--port"))), Page)
http.handle_error = lambda *_: None
threading.Thread(target=http.serve_forever, daemon=True).start()
while True:
    if Path("rest").exists():
        time.sleep(STEP_S)
    else:
        latencies.append(driver.stand_in_work(int(option("--gpu", 0)), ctypes.c_double(STEP_S), ctypes.c_double(0.7)))
