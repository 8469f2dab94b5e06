"""An OpenID Connect provider on loopback, which checks what a real one checks."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "zolva", "client-secret-of-at-least-32-bytes"
KEY = rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Provider(ThreadingHTTPServer):
    """Signs in `person` without asking. `token_changes` and `key` make its ID tokens wrong."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.issuer = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        #: How it takes the client's secret, and what its discovery document says about that.
        self.auth_method = "client_secret_post"
        self.advertised = {}
        self.client_refusal = 401, "invalid_client"
        self.secret = CLIENT_SECRET
        self.person = {"sub": "u-1", "preferred_username": "Asha", "groups": ["risk"]}
        self.token_changes = {}
        self.key = self.published_key = KEY
        self.algorithm = "RS256"
        self.grants = {}
        self.down = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if provider.down:
            self._send(503, {})
        elif url.path == "/.well-known/openid-configuration":
            paths = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
            paths |= {"userinfo_endpoint": "userinfo", "jwks_uri": "keys"}
            endpoints = {name: f"{provider.issuer}/{path}" for name, path in paths.items()}
            self._send(200, {"issuer": provider.issuer, **endpoints, **provider.advertised})
        elif url.path == "/keys":
            algorithm = jwt.get_algorithm_by_name(provider.algorithm.replace("HS", "RS"))
            key = algorithm.to_jwk(provider.published_key.public_key(), as_dict=True)
            self._send(200, {"keys": [{**key, "kid": "1"}]})  # `alg` is optional
        elif url.path == "/authorize" and query["client_id"] == CLIENT_ID and "openid" in query["scope"]:
            code = secrets.token_hex()
            provider.grants[code] = query
            self._send(
                302, {}, f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
            )
        elif url.path == "/userinfo" and self.headers["Authorization"] == "Bearer access":
            self._send(200, provider.person)
        else:
            self._send(400, {"error": "invalid_request"})

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self._client(form) != (CLIENT_ID, provider.secret):
            status, code = provider.client_refusal
            self._send(status, {"error": code, "error_description": f"Got {self._client(form)}"})
            return
        grant = provider.grants.pop(form.get("code"), {})
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        sent = (form["redirect_uri"], proof.decode().rstrip("="))
        if sent != (grant.get("redirect_uri"), grant.get("code_challenge")):
            self._send(400, {"error": "invalid_grant"})
            return
        claims = {"iss": provider.issuer, "aud": CLIENT_ID, "sub": provider.person["sub"]}
        claims |= {"nonce": grant["nonce"], "exp": int(time.time()) + 60, **provider.token_changes}
        token = jwt.encode(claims, provider.key, provider.algorithm, headers={"kid": "1"})
        self._send(200, {"id_token": token, "access_token": "access", "token_type": "Bearer"})

    def _client(self, form):
        if self.server.auth_method == "client_secret_post":
            return form.get("client_id"), form.get("client_secret")
        scheme, _, encoded = self.headers.get("Authorization", "").partition(" ")
        if scheme != "Basic" or "client_secret" in form:
            return None
        return tuple(map(unquote_plus, base64.b64decode(encoded).decode().split(":")))

    def _send(self, status, body, location=None):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass
