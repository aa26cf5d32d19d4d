"""Opening the app in a browser."""

import os
import runpy
import socket
import sys
import threading
import time
import webbrowser
from pathlib import Path

from kmeans_core.errors import InputError
from kmeans_core.files import APP_FOLDER, OPEN_FILE

HOST = "127.0.0.1"
PORTS = range(8501, 8601)


def open_app(file: Path | None, port: int | None, browser: bool) -> None:
    """Serve the app from this process until it is interrupted."""
    if file is not None:
        if not file.is_file():
            raise InputError(f"There is no file {file}.")
        os.environ[OPEN_FILE] = str(file.resolve())
    port = _free_port(port)
    if browser:
        threading.Thread(target=_browse_when_ready, args=(port,), daemon=True).start()
    script = str(APP_FOLDER / "streamlit_app.py")
    sys.argv = ["streamlit", "run", script, f"--server.port={port}", "--server.headless=true"]
    runpy.run_module("streamlit", run_name="__main__")


def _free_port(wanted: int | None) -> int:
    for port in PORTS if wanted is None else [wanted]:
        try:
            socket.create_server((HOST, port)).close()
        except (OSError, OverflowError):
            continue
        return port
    raise InputError(f"Port {wanted or PORTS[0]} is not free. Choose another with --port.")


def _browse_when_ready(port: int) -> None:
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                webbrowser.open(f"http://{HOST}:{port}")
                return
        time.sleep(0.1)
