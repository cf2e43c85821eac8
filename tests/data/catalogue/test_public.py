"""Public data, against a server on loopback. No test here knows the real host."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from hcm import InputError
from hcm.bench.console import terminal
from hcm.data.catalogue import public

CONTENT = b"abc\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(SimpleHTTPRequestHandler):
    """Answers with the server's `failures` first, and then with the file."""

    def do_GET(self):
        self.server.requests += 1
        if self.server.failures:
            self.send_error(self.server.failures.pop(0))
        else:
            super().do_GET()


@pytest.fixture
def server(tmp_path, monkeypatch):
    served = tmp_path / "served"
    served.mkdir()
    (served / "song.txt").write_bytes(CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served))
    server.file, server.failures, server.requests = served / "song.txt", [], 0
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    song = public.Pin(SHA256, "song.txt", "Terms: cite us.")
    files = {"bird/song.txt": song, "bird/again.txt": song}
    monkeypatch.setattr(public, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(public, "FILES", files)
    monkeypatch.setattr(public, "_BACKOFF_SECONDS", 0)
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HCM_DATA", raising=False)
    yield server
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(server):
    assert public.fetch("bird/song.txt").read_bytes() == CONTENT
    server.file.unlink()
    assert public.fetch("bird/song.txt").read_bytes() == CONTENT


def test_terms_are_shown_once_at_the_first_download(server, capsys):
    public._announce.cache_clear()
    with terminal():
        public.fetch("bird/song.txt")
        public.fetch("bird/again.txt")
        public._announce.cache_clear()  # as in a new process
        public.fetch("bird/song.txt")
    assert capsys.readouterr().err.count("Downloading bird. Terms: cite us.") == 1


def test_a_damaged_cache_is_downloaded_again(server):
    public.fetch("bird/song.txt").write_bytes(b"a")
    assert public.fetch("bird/song.txt").read_bytes() == CONTENT


def test_a_wrong_download_is_refused_and_not_kept(server, tmp_path):
    server.file.write_bytes(b"other")
    with pytest.raises(InputError, match="pinned SHA-256"):
        public.fetch("bird/song.txt")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_failed_download_says_which_file_goes_where(server):
    server.file.unlink()
    with pytest.raises(InputError, match=r"song\.txt as DIR/bird/song\.txt, and set HCM_DATA=DIR"):
        public.fetch("bird/song.txt")


def test_no_network_says_which_file_goes_where(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"ConnectionError.*DIR/bird/song\.txt"):
        public.fetch("bird/song.txt")


def test_a_busy_or_failing_server_is_asked_again(server):
    server.failures = [429, 500, 503, 522]
    assert public.fetch("bird/song.txt").read_bytes() == CONTENT
    assert server.requests == 5


@pytest.mark.parametrize("status, requests", [(429, 5), (502, 5), (403, 1), (404, 1)])
def test_a_failure_gives_its_status(server, status, requests):
    server.failures = [status] * 10
    with pytest.raises(InputError, match=f"HTTP {status} "):
        public.fetch("bird/song.txt")
    assert server.requests == requests


def test_hcm_data_is_checked_and_never_downloaded_into(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HCM_DATA", str(tmp_path / "my data"))
    path = tmp_path / "my data" / "bird" / "song.txt"
    with pytest.raises(InputError, match=r"save http.*song\.txt as .*my data"):
        public.fetch("bird/song.txt")
    path.parent.mkdir(parents=True)
    path.write_bytes(b"edited")
    with pytest.raises(InputError, match="damaged or was edited"):
        public.fetch("bird/song.txt")
    path.write_bytes(CONTENT)
    assert public.fetch("bird/song.txt") == path


def test_an_unknown_name_lists_the_known_ones(server):
    with pytest.raises(InputError, match=r"bird/song\.txt"):
        public.fetch("whale")
