"""Debian's nginx, unpacked by tools/unpack-debian, as a reverse proxy on loopback in front of a simulator."""

import socket
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import trustme

from tests.support.ansible import ROOT

PROGRAM = ROOT / ".cache/nginx/usr/sbin/nginx"
# Only where it listens and writes is set. Every limit and time-out is its default.
_CONFIG = """
daemon off; master_process off; pid {folder}/pid; events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy; fastcgi_temp_path {folder}/fastcgi;
    uwsgi_temp_path {folder}/uwsgi; scgi_temp_path {folder}/scgi;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate {folder}/key.pem; ssl_certificate_key {folder}/key.pem;
        location / {{ {directives} proxy_pass {upstream}; }}
    }}
}}
"""


@contextmanager
def nginx(server, folder, directives=""):
    """Yield the proxy's `url` and `ca_path`."""
    if not PROGRAM.exists():
        pytest.skip("needs Debian's nginx: run tools/unpack-debian")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "proxy-ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "key.pem")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    config = folder / "nginx.conf"
    config.write_text(_CONFIG.format(folder=folder, port=port, directives=directives, upstream=server.url))
    with subprocess.Popen([PROGRAM, "-e", "stderr", "-c", config]) as process:
        try:
            while not (folder / "pid").exists():  # written once it listens
                assert process.poll() is None, "nginx has not started"
                time.sleep(0.01)
            yield SimpleNamespace(url=f"https://127.0.0.1:{port}", ca_path=str(folder / "proxy-ca.pem"))
        finally:
            process.terminate()
