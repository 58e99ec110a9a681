"""Times the Azure CLI against the simulator. Run it in a network namespace with only loopback.

`python -m benchmarks.speed.azure_cli PATH_TO_AZ SEED` prints its timings as JSON.
"""

import base64
import json
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import time

import trustme
from werkzeug.wrappers import Request, Response

from benchmarks.speed.estate import build
from benchmarks.speed.rig import median, timed
from tests.replay import served

TENANT = CLIENT = "00000000-0000-4000-8000-000000000001"
QUIET = {
    "AZURE_CORE_COLLECT_TELEMETRY": "no",
    "AZURE_CORE_SURVEY_MESSAGE": "no",
    "AZURE_CORE_INSTANCE_DISCOVERY": "false",
    "AZURE_AUTO_UPGRADE_ENABLE": "no",
    "AZURE_EXTENSION_USE_DYNAMIC_INSTALL": "no",
}


def with_sign_in(azure):
    """The simulator, and a stand-in for Entra ID's configuration and token endpoints."""

    def app(environ, respond):
        request = Request(environ)
        if not request.path.startswith(f"/{TENANT}/"):
            return azure(environ, respond)
        base = f"{request.host_url}{TENANT}"
        claims = base64.urlsafe_b64encode(json.dumps({"tid": TENANT}).encode()).decode()
        body = {"token_type": "Bearer", "expires_in": 3600, "access_token": f"e30.{claims}."}
        if request.method == "GET":
            body = {
                "issuer": f"{base}/v2.0",
                "token_endpoint": f"{base}/token",
                "authorization_endpoint": f"{base}/authorize",
            }
        return Response(json.dumps(body), mimetype="application/json")(environ, respond)

    return app


def main(az, seed):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run this in a network namespace that has only loopback.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    azure = build(1000, 1, 3, int(seed))
    with (
        tempfile.TemporaryDirectory() as folder,
        served(with_sign_in(azure), ssl_context=context) as port,
    ):
        url = f"https://127.0.0.1:{port}"
        authority.cert_pem.write_to_path(f"{folder}/ca.pem")
        env = {"PATH": os.environ["PATH"], "HOME": folder, "AZURE_CONFIG_DIR": folder, **QUIET}
        env["REQUESTS_CA_BUNDLE"] = f"{folder}/ca.pem"

        def run(*arguments):
            done = subprocess.run(
                [az, *arguments], env=env, capture_output=True, text=True, timeout=300
            )
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout or "null")

        endpoints = ("resource-manager", "active-directory", "active-directory-resource-id")
        options = [word for name in endpoints for word in (f"--endpoint-{name}", url)]
        run("cloud", "register", "--name", "Simulated", "--skip-endpoint-discovery", *options)
        run("cloud", "set", "--name", "Simulated")
        [account] = run("login", "--service-principal", "-u", CLIENT, "-p", "made-up", "-t", TENANT)
        live = f"{url}/subscriptions/{account['id']}/resourceGroups/fleets/providers"
        live += "/Microsoft.ContainerService/fleets/fleet-0/updateRuns/live?api-version=2026-06-01"
        assert len(run("aks", "list")) == 1000
        time.sleep(1)
        timings = {
            "rest": median([timed(lambda: run("rest", "--url", live)) for _ in range(5)]),
            "list": median([timed(lambda: run("aks", "list")) for _ in range(3)]),
        }
    print(json.dumps(timings))


if __name__ == "__main__":
    main(*sys.argv[1:])
