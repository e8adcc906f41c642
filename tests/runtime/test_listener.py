import socket

import pytest

from wakeline.runtime.listener import listen, warning_about_links
from wakeline.settings import Settings


def test_the_port_that_stands_in_for_a_taken_one_is_the_same_at_each_start():
    urls = set()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for _ in range(3):
            listener = listen(Settings(http_port=taken.getsockname()[1]), any_port_will_do=True)
            listener.socket.close()
            urls.add(listener.url)
    assert len(urls) == 1


@pytest.mark.parametrize(
    ("url", "warns"),
    [("http://127.0.0.1:8425", True), ("http://[::1]", True), ("http://localhost", True), ("https://a.example", False)],
)
def test_links_that_a_phone_cannot_open_are_worth_a_warning(url, warns):
    settings = Settings.model_validate({"console_url": url, "agents": {"operator": {"notify": ["json://a.example"]}}})
    assert bool(warning_about_links(settings)) == warns
    assert warning_about_links(Settings(console_url=url)) is None
