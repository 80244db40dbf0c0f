import pytest

from reproof.shared.sandbox.choice import choose_backend, default_image, diagnose
from reproof.shared.sandbox.interface import SandboxError
from reproof.shared.settings import Settings


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    return Settings(home=tmp_path / "home", sandbox="auto")


def test_auto_prefers_bubblewrap(settings):
    choice = choose_backend(settings)
    assert (choice.backend.name, default_image(choice.backend)) == ("bubblewrap", "host")
    assert [(d.name, d.usable) for d in diagnose(settings)] == [
        ("bubblewrap", True),
        ("docker", False),
    ]


def test_auto_falls_back_to_docker_and_says_why(docker_host, settings, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    monkeypatch.setenv("PATH", str(tmp_path))
    choice = choose_backend(settings)
    assert (choice.backend.name, default_image(choice.backend)) == ("docker", "python:3.12")
    assert default_image(choice.backend, "node") == "node:24"
    assert "bwrap is not installed" in choice.reason


@pytest.mark.parametrize(
    ("version", "advice"), [("0.9.0", "0.11 or later"), ("0.11.0", "Permission denied.*AppArmor")]
)
def test_with_no_usable_back_end_one_message_names_each_cause(
    settings, tmp_path, monkeypatch, version, advice
):
    (tmp_path / "bwrap").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap {version} && exit\n'
        "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match=f"{advice}.*no Docker engine answers.*start Docker"):
        choose_backend(settings)


def test_a_named_back_end_is_never_swapped_for_another(settings):
    with pytest.raises(SandboxError, match="REPROOF_SANDBOX=docker"):
        choose_backend(settings.model_copy(update={"sandbox": "docker"}))


def test_a_runtime_that_the_engine_lacks_is_named(docker_host, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    with pytest.raises(SandboxError, match="no runtime 'absent'"):
        choose_backend(Settings(home=tmp_path, sandbox="docker", docker_runtime="absent"))
