import pytest

from reproof.shared.sandbox.network import ca_bundle, index_variables


@pytest.mark.parametrize(
    ("name", "value", "passed"),
    [
        ("PIP_INDEX_URL", "https://a:b@c@index.test:8/s/?token=t", "https://index.test:8/s/"),
        ("PIP_INDEX_URL", "https://me:half/half@index.test/", None),
        ("PIP_FIND_LINKS", "/wheels file:///wheels", None),
        ("UV_INDEX", "own=https://token@index.test/", "own=https://index.test/"),
        ("https_proxy", "me:hush@proxy.test:3128", "http://proxy.test:3128"),
        ("UV_INDEX_OWN_PASSWORD", "hush", None),
        ("PIP_CONFIG_FILE", "/pip.conf", None),
    ],
)
def test_only_public_addresses_pass(monkeypatch, name, value, passed):
    monkeypatch.setenv(name, value)
    assert index_variables().get(name) == passed


def test_a_key_that_shares_a_file_with_a_certificate_stays_behind(monkeypatch, tmp_path):
    certificate = "-----BEGIN CERTIFICATE-----\nbWFkZSB1cA==\n-----END CERTIFICATE-----"
    (tmp_path / "both.pem").write_text(
        f"-----BEGIN KEY-----\nhush\n-----END KEY-----\n{certificate}"
    )
    monkeypatch.setenv("PIP_CERT", str(tmp_path / "both.pem"))
    assert certificate in ca_bundle()
    assert "BEGIN KEY" not in ca_bundle()
