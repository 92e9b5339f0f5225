"""The owner's login through an OpenID provider on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey
from playwright.sync_api import expect


class Provider(BaseHTTPRequestHandler):
    """Signs in whoever `server.email` says, without asking."""

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        url, base = urlsplit(self.path), self.server.url
        if url.path == "/authorize":
            asked = dict(parse_qsl(url.query))
            self.server.nonce = asked["nonce"]
            back = urlencode({"code": "c", "state": asked["state"]})
            self.reply({}, 302, Location=f"{asked['redirect_uri']}?{back}")
        elif url.path == "/keys":
            self.reply({"keys": [self.server.key.as_dict(private=False)]})
        else:
            places = {
                "authorization_endpoint": "authorize",
                "token_endpoint": "token",
                "jwks_uri": "keys",
            }
            self.reply({"issuer": base} | {name: f"{base}/{path}" for name, path in places.items()})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        server, now = self.server, int(time.time())
        claims = {"iss": server.url, "aud": "vbench", "sub": "1", "iat": now, "exp": now + 600}
        claims |= {"nonce": server.nonce, "email": server.email} | server.claims
        token = jwt.encode({"alg": "RS256", "kid": "k"}, claims, server.key)
        self.reply({"access_token": "a", "token_type": "Bearer", "id_token": token})

    def log_message(self, *args):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.key = RSAKey.generate_key(2048, {"kid": "k"})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_only_a_listed_account_is_the_owner(cli, dashboard, provider, tmp_path, monkeypatch):
    cli.load([{"prompt": "Hi"}])
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit/secrets.toml").write_text(
        f'[auth]\nredirect_uri = "{dashboard.url}oauth2callback"\ncookie_secret = "{"s" * 40}"\n'
        f'client_id = "vbench"\nclient_secret = "x"\nserver_metadata_url = "{provider.url}/about"'
    )
    monkeypatch.setenv("VBENCH_OWNERS", "Owner@example.org")
    dashboard.also_allowed.append(urlsplit(provider.url).netloc)
    dashboard.serve()
    verified = {"email_verified": True}
    for provider.email, provider.claims, seen in (
        ("other@example.org", verified, "not listed"),
        ("owner@example.org", {}, "does not say that this account's e-mail address is verified"),
        ("owner@example.org", verified, "Study: s"),
    ):
        page = dashboard.new_tab()
        page.goto(dashboard.url)
        page.get_by_role("button", name="Sign in with your account").click()
        dashboard.shows(seen)
        is_refused = page.request.put(f"{dashboard.url}anywhere", data="x").status == 403
        assert is_refused == (seen != "Study: s")

    dashboard.open("upload")
    page.locator("input[type=file]").set_input_files(cli.file([{"prompt": "Ho"}]))
    dashboard.shows("Found 1 table")
    cookies, other = dashboard.context.cookies(), dashboard.context.new_page()
    other.goto(dashboard.url)
    other.get_by_role("button", name="Sign out").click()
    expect(other.locator("h1")).to_have_text(["Sign in"])
    page.get_by_role("button", name="Import").click()
    expect(page.locator("h1")).to_have_text(["Sign in"])
    dashboard.context.add_cookies(cookies)
    page.reload()
    page.get_by_role("button", name="Sign in with your account").click()
    dashboard.shows("Study: s")
