import html
import re

import pytest
from fastapi.testclient import TestClient

from reproof.cli.lanes import LANES
from reproof.gateway.app import create_app
from reproof.shared.jobs.board import Board
from reproof.shared.settings import Settings
from tests.support.deployments import TOKEN


@pytest.fixture(scope="module")
def idle_board(tmp_path_factory):
    """Nothing works on its jobs."""
    settings = Settings(home=tmp_path_factory.mktemp("home"), allowed_images=("dir:/allowed",))
    board = Board(settings, LANES)
    yield board
    board.log.database.close()


@pytest.fixture(scope="module")
def app(idle_board):
    return create_app(idle_board, idle_board.settings, TOKEN)


@pytest.fixture
def stranger(app):
    return TestClient(app, follow_redirects=False)


@pytest.fixture
def client(app):
    client = TestClient(app, follow_redirects=False)
    assert client.post("/sign-in", data={"token": TOKEN}).status_code == 303
    return client


@pytest.fixture
def problem():
    """What a page says is wrong."""

    def of(response):
        assert response.is_client_error
        found = re.search(r'id="problem".*?<p[^>]*>(.*?)</p>', response.text, re.DOTALL)
        return html.unescape(found[1])

    return of
