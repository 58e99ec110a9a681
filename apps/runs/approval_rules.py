"""What approvers of a run vote on, who counts as its requester, and which policies a gate has."""

from datetime import datetime

from django.utils import timezone

from apps.approvals import protection
from apps.approvals.models import Ballot, Policy
from apps.operations.effects import AffectedCluster, Effect
from apps.operations.models import Operation
from apps.planning import exposure, reasons
from apps.planning import progress as states
from apps.planning.digests import compute_digest
from apps.planning.documents import Document
from apps.planning.progress import GateProgress, GroupProgress, StageProgress
from apps.planning.strategy import APPROVAL
from apps.runs import rules
from apps.runs.models import Gate, Run

REQUESTING_KINDS = {rules.CREATE, rules.LAUNCH, rules.START, rules.EDIT}
SKIPPED_BY_USER = {reasons.BY_REQUEST, reasons.EXCLUDED, reasons.NOT_DUE}


def compute_run_digest(run: Run) -> str:
    """Cover the target, every cluster, and the gates and waits that remain before each.

    A gate that opened or a wait that elapsed still counts as remaining, so that the digest changes
    when the plan does and not as Azure works through it.
    """

    def serialize_gates(gates: tuple[GateProgress, ...]) -> list[Document]:
        return [
            {"type": gate.gate.type, "is_skipped": gate.status.state == states.SKIPPED}
            for gate in gates
        ]

    def serialize_scope(scope: StageProgress | GroupProgress) -> Document:
        return {
            "name": scope.name,
            "before_gates": serialize_gates(scope.before),
            "after_gates": serialize_gates(scope.after),
        }

    def serialize_group(group: GroupProgress) -> Document:
        clusters = (
            member.cluster_key
            for member in group.members
            if run.reasons[member.name] not in SKIPPED_BY_USER
        )
        return serialize_scope(group) | {"clusters": sorted(clusters)}

    def serialize_stage(stage: StageProgress) -> Document:
        return serialize_scope(stage) | {
            "groups": [serialize_group(group) for group in stage.groups if group.members],
            "wait_seconds": 0 if rules.wait_skipped(stage) else int(stage.wait.total_seconds()),
        }

    return compute_digest(
        {
            "upgrade": run.properties.get("managedClusterUpdate"),
            "strategy": run.stages,
            "stages": [serialize_stage(stage) for stage in run.progress.stages],
        }
    )


def list_requesters(run: Run) -> set[str]:
    """Return everyone who created, edited or started `run`, or planned its campaign."""
    operations = Operation.objects.filter(topic=run.topic, kind__in=REQUESTING_KINDS)
    actor_names = operations.values_list("actor_name", flat=True)
    return {run.requested_by, *run.campaign_authors, *actor_names} - {""}


def list_gate_policies(gate: Gate) -> set[Policy]:
    """Return those of the gate's fleet and stage, and those of each cluster that it releases."""
    if not Policy.objects.exists():
        return set()
    run = gate.run
    if gate.type == APPROVAL:
        released_keys = {
            member.cluster_key
            for member, gates in exposure.guarding_gates(run.progress).items()
            if any(guard.key == gate.key for guard in gates)
        }
    else:  # Opening a scheduled gate early shortens a wait for every cluster after it.
        released_keys = {
            key
            for key, gates in exposure.get_open_gates_by_cluster(run.progress).items()
            if any(guard.key == gate.key for guard in gates.values())
        }
    clusters = [
        AffectedCluster(member.cluster_key, member.name, Effect.RELEASE, stage.name)
        for stage, _, member in run.progress.walk()
        if member.cluster_key in released_keys
    ]
    protection.extend(gate.fleet)
    own = {policy for policy in protection.policies_on(run.key) if policy.stage in {"", gate.stage}}
    return own | set(protection.group_by_policy(gate.fleet.key, clusters))


def get_approved_policy_ids(run: Run) -> dict[str, set[int]]:
    """Return, by gate key, the policies under which each gate of `run` was approved."""
    gate_keys = dict(run.gates.values_list("pk", "key"))
    approved = Ballot.objects.filter(
        topic=run.topic, kind=Ballot.Kind.GATE, state=Ballot.State.APPROVED
    )
    return {
        gate_keys[int(ballot.subject)]: {row["id"] for row in ballot.record} for ballot in approved
    }


def get_last_upgrade_time(run: Run) -> datetime | None:
    """Return when a member of `run` last finished upgrading, or now while one is upgrading."""
    statuses = [member.status for member in run.progress.members]
    if any(status.state in {states.RUNNING, states.STOPPING} for status in statuses):
        return timezone.now()
    end_times = (status.completed_at for status in statuses if status.state != states.SKIPPED)
    return max(filter(None, end_times), default=None)
