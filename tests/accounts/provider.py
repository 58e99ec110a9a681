"""A small OpenID Connect provider, as strict about the code flow as a real one."""

import hashlib
import json
import secrets
import time
from base64 import urlsafe_b64encode
from urllib.parse import urlencode

import jwt
from werkzeug import Request, Response
from werkzeug.utils import redirect

CLIENT_ID, SECRET = "fleetweb-client", "the provider's secret"


class Provider:
    """Whoever arrives is signed in as `claims`."""

    def __init__(self):
        self.issuer, self.claims, self.codes = "", {}, {}
        self.secret, self.down, self.sends_id_token = SECRET, False, True

    @Request.application
    def __call__(self, request):
        routes = {"/authorize": self.authorize, "/token": self.token}
        return Response(status=503) if self.down else routes.get(request.path, self.about)(request)

    def about(self, request):
        return answer(
            issuer=self.issuer,
            authorization_endpoint=f"{self.issuer}/authorize",
            token_endpoint=f"{self.issuer}/token",
            userinfo_endpoint=f"{self.issuer}/userinfo",
            jwks_uri=f"{self.issuer}/keys",
            **({"sub": "anyone"} if request.path == "/userinfo" else {}),
        )

    def authorize(self, request):
        asked, code = request.args, secrets.token_hex()
        assert (asked["client_id"], asked["response_type"]) == (CLIENT_ID, "code")
        assert "openid" in asked["scope"].split()
        self.codes[code] = asked
        query = urlencode({"code": code, "state": asked["state"]})
        return redirect(f"{asked['redirect_uri']}?{query}")

    def token(self, request):
        sent, asked = request.form, self.codes.pop(request.form["code"], None)
        proof = urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
        if sent["client_secret"] != self.secret:
            return answer(401, error="invalid_client")
        if not asked or asked["redirect_uri"] != sent["redirect_uri"]:
            return answer(400, error="invalid_grant")
        assert proof.decode().rstrip("=") == asked["code_challenge"]
        claims = {"iss": self.issuer, "aud": CLIENT_ID, "exp": time.time() + 600, **self.claims}
        id_token = jwt.encode(claims, secrets.token_bytes(32)) if self.sends_id_token else None
        return answer(access_token="opaque", token_type="Bearer", id_token=id_token)


def answer(status=200, **body):
    return Response(json.dumps(body), status, content_type="application/json")
