"""Put an endpoint's error into words. Its own words only choose the message, since they can quote a key."""

import re
from urllib.parse import urlsplit

from heatline.rewrite.llm.endpoint import Endpoint

# Providers agree on neither status nor code for these: most answer 400.
_NO_CREDIT = re.compile(r"insufficient.(quota|credit|balance|funds)|credit balance")
_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|maximum model length|(prompt|input) is too long|request too large"
    r"|input tokens?( count[ (\d)]*)? exceed|max_new_tokens. must be"
)
_BAD_KEY = re.compile(r"api.?key.(is )?(not valid|invalid|expired)|(invalid|incorrect).(x-)?api.?key")
_NOT_FOR_CHAT = re.compile(r"v1/responses|not a chat model|does not support chat")
_NO_MODEL = re.compile(r"model.not.found|(invalid|unknown|not a valid) model")
_FILTERED = re.compile(r"content.filter")


def explain(status: int, body: str, endpoint: Endpoint) -> tuple[str, str]:
    """The problem and its remedy. Only what can pass by itself says to try again."""
    where, model, words = endpoint.host, endpoint.model, body.lower()
    if 300 <= status < 400:
        return f"{where} redirects the request, which Heatline never follows", "give the final address as the endpoint"
    if status == 402 or _NO_CREDIT.search(words):
        return f"the account at {where} has no credit left", "add some, or use another endpoint"
    if status == 413 or _TOO_LONG.search(words):
        return f"the code is too long for {model} at {where}", "choose a model or a setting with a longer context"
    if status == 401 or _BAD_KEY.search(words):
        if urlsplit(endpoint.url).username:
            return f"{where} did not accept the name and password in the endpoint's address", "correct them"
        if endpoint.key:
            return f"{where} did not accept the API key", "set a valid one"
        return f"{where} needs an API key", "set one in the editor, or in HEATLINE_API_KEY along with HEATLINE_ENDPOINT"
    if _NOT_FOR_CHAT.search(words):
        return f"{where} does not offer {model} for chat completions", "choose another model"
    if status == 404 or _NO_MODEL.search(words):
        return f"{where} has no model named {model} at that address", "check the name, and the path, which is often /v1"
    if status == 400 and _FILTERED.search(words):
        return f"the content filter at {where} blocked the request", "use another endpoint for this code"
    if status == 403:
        return f"{where} denies access to {model}", "choose another key or model"
    if status == 407:
        return f"the proxy for {where} needs a valid name and password", "put them into the proxy's address"
    if status == 429:
        return f"{where} is limiting the rate of requests", "wait a minute and try again"
    if status == 408 or (status >= 500 and status not in (501, 505)):
        return f"{where} failed with HTTP status {status}", "try again later"
    cause = f"rejected the request with HTTP status {status}" if status >= 400 else "answered with an error"
    return f"{where} {cause}", "check the address and the model's name, or see the endpoint's log"
