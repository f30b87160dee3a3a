"""Serves as much of ClickHouse's HTTP interface as revtap uses, from the engine in an old chdb package.

Such an engine cannot listen by itself. It has one session, so requests take turns, and users and grants do not exist.
Arguments: the package's folder, a folder for the data, and the port.
"""

import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

package, folder, port = sys.argv[1:]
os.chdir(os.path.join(package, "chdb"))
sys.path.insert(0, os.getcwd())
import _chdb  # noqa: E402  The package's own entry would need pyarrow and pandas.

session = _chdb.connect(os.path.join(folder, "data"))
turn = threading.Lock()
changed = {}
upload = os.path.join(folder, "upload")


def run(statement, output="TabSeparated"):
    return session.query(statement, output).bytes()


def enter(database, settings):
    """Gives the session these settings, and its defaults for all others."""
    wanted = {name: "'" + "".join(f"\\x{byte:02x}" for byte in value.encode()) + "'" for name, value in settings.items()}
    changes = {name: "DEFAULT" for name in changed} | wanted
    changes = [f"{name} = {value}" for name, value in changes.items() if changed.get(name) != value]
    run(f'USE "{database}"; ' + ("SET " + ", ".join(changes) if changes else ""))
    changed.clear()
    changed.update(wanted)


def with_upload(statement):
    """Makes an INSERT read its data from the file."""
    head, form = statement.rsplit("FORMAT", 1)
    if "input(" in head:
        return head.replace("input(", f"file('{upload}', '{form.strip()}', ")
    return f"{head} FROM INFILE '{upload}' FORMAT {form}"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def body(self):
        if "content-length" in self.headers:
            return self.rfile.read(int(self.headers["content-length"]))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def do_POST(self):
        settings, body = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True)), self.body()
        database, output = settings.pop("database", "default"), settings.pop("default_format", "TabSeparated")
        statement = settings.pop("query", None)
        # A session cannot leave read-only mode again.
        for name in ("query_id", "readonly"):
            settings.pop(name, None)
        with turn:
            try:
                enter(database, settings)
                if statement:
                    with open(upload, "wb") as file:
                        file.write(body)
                status, answer = 200, run(with_upload(statement) if statement else body.decode(), output)
            except RuntimeError as error:
                status, answer = 500, str(error).encode()
        self.send_response(status)
        self.send_header("X-ClickHouse-Format", output)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 256
ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
