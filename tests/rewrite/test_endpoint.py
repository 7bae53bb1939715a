"""Which settings name the endpoint, which key it gets, and whether source leaves this machine."""

import pytest

from heatline.errors import HeatlineError
from heatline.rewrite.llm.endpoint import OPENAI_URL, Endpoint, take_endpoint

BASE, OWN, OTHER = "https://base.example/v1", "http://localhost:2/v1", "https://other.example/v1"


def test_heatlines_own_variables_win_and_are_not_passed_on():
    shared = {"OPENAI_API_KEY": "theirs", "OPENAI_BASE_URL": BASE}
    environment = shared | {"HEATLINE_MODEL": "m", "HEATLINE_API_KEY": "own", "HEATLINE_ENDPOINT": OWN}
    assert (take_endpoint(environment), environment) == (Endpoint("m", OWN, "own"), shared)


def test_without_a_model_there_is_no_endpoint_and_still_no_key_is_passed_on():
    environment = {"HEATLINE_API_KEY": "own", "HEATLINE_ENDPOINT": OWN, "HEATLINE_MODEL": " "}
    assert (take_endpoint(environment, url=OTHER), environment) == (None, {})


def test_the_command_line_wins():
    environment = {"HEATLINE_MODEL": "m", "HEATLINE_ENDPOINT": OWN}
    assert (take_endpoint(environment, model="n", url=OTHER), environment) == (Endpoint("n", OTHER), {})


@pytest.mark.parametrize(("environment", "url"), [({}, OPENAI_URL), ({"OPENAI_BASE_URL": BASE}, BASE)])
def test_the_default_address(environment, url):
    assert take_endpoint(environment, model="m").url == url


@pytest.mark.parametrize(
    ("url", "is_given"),
    [
        (OPENAI_URL, True),
        ("https://EU.api.openai.com/v1/", True),
        (None, True),
        ("https://base.example:443/v2", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://notapi.openai.com/v1", False),
        ("https://api.openai.com@other.example/v1", False),
        ("http://base.example/v1", False),
        ("https://base.example:8443/v1", False),
        (OWN, False),
        ("http://[", False),
    ],
)
def test_openais_key_goes_only_to_openai_or_its_base_url(url, is_given):
    endpoint = take_endpoint({"OPENAI_API_KEY": "theirs\n", "OPENAI_BASE_URL": BASE}, model="m", url=url)
    assert (endpoint.key, endpoint.gets_openai_variables) == ("theirs" if is_given else None, is_given)


@pytest.mark.parametrize(
    ("own_url", "url", "key"),
    [
        (OWN, None, "own"),
        (OWN, f"{OWN}/", "own"),
        (OWN, OTHER, None),
        (OWN, OPENAI_URL, "theirs"),
        ("", OTHER, "own"),
        ("", None, "own"),
    ],
)
def test_heatlines_key_stays_with_its_endpoint(own_url, url, key):
    environment = {"HEATLINE_API_KEY": "own", "HEATLINE_ENDPOINT": own_url, "OPENAI_API_KEY": "theirs"}
    assert take_endpoint(environment, model="m", url=url).key == key


@pytest.mark.parametrize("host", ["localhost", "127.9.9.9", "[::1]", "[0:0:0:0:0:0:0:1]", "[::]", "ip6-localhost"])
def test_loopback_is_not_remote(host):
    assert Endpoint("any", f"http://{host}:1/v1").remote_host is None


@pytest.mark.parametrize(
    ("model", "host", "remote_host"),
    [
        ("any", "localhost.example", "localhost.example"),
        ("any", "notlocalhost", "notlocalhost"),
        ("any", "127.0.0.1.example", "127.0.0.1.example"),
        ("any", "localhost@other.example", "other.example"),
        ("any", "192.0.2.1", "192.0.2.1"),
        ("any", "[::ffff:192.0.2.1]", "::ffff:192.0.2.1"),
        ("gpt-oss:120b-cloud", "localhost", "ollama.com"),
        ("glm-4.6:Cloud", "localhost", "ollama.com"),
        ("glm-4.6:cloud", "box.example", "box.example and ollama.com"),
        ("glm-4.6:cloud", "ollama.com", "ollama.com"),
        ("word-cloud", "localhost", None),
        ("word-cloud:7b", "localhost", None),
    ],
)
def test_where_source_ends_up(model, host, remote_host):
    assert Endpoint(model, f"http://{host}/v1").remote_host == remote_host


@pytest.mark.parametrize(
    ("url", "key", "words"),
    [
        ("nonsense", None, "not a web address"),
        ("localhost:11434/v1", None, "not a web address"),
        ("http://[::1/v1", None, "not a web address"),
        ("http://a..b/v1", None, "not a web address"),
        ("http://127.1 x/v1", None, "not a web address"),
        ("http://me:secret/v1", None, "not a web address"),
        ("https://secret/more@other.example/v1", None, "not a web address"),
        (f"{OPENAI_URL}/", None, "no key for OpenAI"),
        ("http://api.openai.com/v1", "secret", "only over https"),
        (OTHER, "secret\nmore", "line break"),
        (OTHER, "secret…", "not ASCII"),
    ],
)
def test_what_is_wrong_before_any_request(url, key, words):
    endpoint = Endpoint("m", url, key)
    with pytest.raises(HeatlineError, match=words) as raised:
        endpoint.check()
    assert "secret" not in f"{raised.value} {endpoint} {endpoint.remote_host}"
