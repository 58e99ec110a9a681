"""One sequence: it sends the API requests, and records the history that the oracle reads."""

from collections import Counter

from django.utils import timezone

from tests.authorization.estate import ROLES, SERVICE_ACCOUNT
from tests.authorization.installation import MILLISECOND, START_TIME
from tests.authorization.oracle.history import Gate, History, Request, Upgrade, Write
from tests.authorization.oracle.invariants import find_violations

REFUSAL_STATUSES = {400, 401, 403, 404, 409}


class Session:
    def __init__(self, installation):
        self.installation = installation
        self.estate = estate = installation.estate
        self.tokens = dict(installation.tokens)
        self.counts = Counter()
        self.history = History(passed_probes=installation.passed_probes)
        self.history.arc_ids[estate.nexus_id.lower()] = estate.cluster_ids["edge"].lower()
        for resource_id, properties in estate.resources.items():
            write = Write(START_TIME, "PUT", resource_id.lower(), {"properties": properties})
            self.history.writes.append(write)
        for name, role in ROLES.items():
            account = {
                "roles": [{"role": role, "scope": ""}],
                "is_active": True,
                "is_service": name == SERVICE_ACCOUNT,
            }
            self.history.requests.append(Request(START_TIME, "", "user.save", name, account))
        self._name_counts = Counter()
        self._request_count = self._upgrade_count = 0

    def create_name(self, prefix):
        self._name_counts[prefix] += 1
        return f"{prefix}-{self._name_counts[prefix]}"

    def send(self, user, method, path, **body):
        """Return the response's body with at least one key, or None if the request was refused."""
        self.installation.clock.shift(MILLISECOND)
        response = getattr(self.installation.client, method)(
            f"/api/v1/{path}", body, headers={"Authorization": f"Bearer {self.tokens[user]}"}
        )
        if response.status_code in REFUSAL_STATUSES:
            self.counts[f"requests refused with {response.status_code}"] += 1
            return None
        assert response.status_code < 300, (method, path, response.status_code, response.content)
        self.counts["requests accepted"] += 1
        return response.json() if response.content else {"status": response.status_code}

    def record_request(self, user, kind, subject, **data):
        """Add the request that `send` has just made to the history."""
        self.history.requests.append(Request(timezone.now(), user, kind, subject.lower(), data))

    def find_new_violations(self):
        checked_count = len(self.history.upgrades)
        self._read_simulator_logs()
        return [
            violation
            for upgrade in self.history.upgrades[checked_count:]
            for violation in find_violations(self.history, upgrade)
        ]

    def _read_simulator_logs(self):
        history, simulator = self.history, self.estate.simulator
        with simulator.present() as azure:
            requests, upgrades = simulator.requests, list(azure.upgrade_log)
        for request in requests[self._request_count :]:
            if request.applied:
                path = request.path.lower()
                history.writes.append(Write(request.time, request.method, path, request.body))
                if path in history.arc_ids:
                    history.upgrades.append(Upgrade(request.time, path))
        history.upgrades += [
            Upgrade(
                upgrade.time,
                upgrade.cluster_id.lower(),
                upgrade.run_id.lower(),
                upgrade.profile_id.lower(),
                upgrade.run_started_at,
                tuple(Gate(gate.id.lower(), gate.state, gate.ended_at) for gate in upgrade.gates),
                upgrade.wait_skip_times,
            )
            for upgrade in upgrades[self._upgrade_count :]
        ]
        self._request_count, self._upgrade_count = len(requests), len(upgrades)
