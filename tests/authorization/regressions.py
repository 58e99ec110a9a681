"""Sequences that earlier versions failed. An omitted choice takes its first option."""

from tests.authorization.sequence import Step

REGRESSIONS = {
    "restart with a vote cast before the gate was skipped": [
        Step("create_policy_with_start_approval", "idle"),
        Step("launch_run_to_gate", "idle", {"strategy": "gate-after"}),
        Step("interrupt_and_restart_run", "finish", {"by": "stop"}),
        Step("skip_target", "one-task", {"target": "Stage canary"}),
        Step("cast_vote", "finish", {"approval": "run.start of run-1", "user": "ann"}),
        Step("approve_with_quorum", "finish", {"approval": "run.skip of run-1"}),
    ],
    "restart while an unapproved skip of the gate is pending": [
        Step("create_policy_with_start_approval", "idle"),
        Step("launch_run_to_gate", "finish", {"strategy": "gate-after"}),
        Step("skip_target", "one-task", {"target": "Stage canary"}),
        Step("interrupt_and_restart_run", "finish", {"by": "reject"}),
        Step(
            "approve_with_quorum",
            "finish",
            {"approval": "run.start of run-1", "seconds_between_votes": 301},
        ),
    ],
    "skip of a gate whose health check fails": [
        Step("create_policy_with_check", "idle"),
        Step("launch_run_to_gate", "idle", {"strategy": "gate-after"}),
        Step("toggle_health", "one-tick", {"seconds": 181}),
        Step("skip_target", "finish", {"target": "Stage canary"}),
    ],
    "launch on a cluster that left a frozen fleet": [
        Step("create_freeze", "idle", {"scope": "shop", "minutes": 30}),
        Step("move_member", "finish", {"member": "prod-1", "fleet": "lab", "group": "prod"}),
        Step("launch_run", "finish", {"fleet": "lab", "strategy": "ungated"}),
    ],
    "launch of a paused campaign": [
        Step("draft_campaign", "finish", {"fleet": "shop"}),
        Step("start_campaign", "until-pending"),
        Step("pause_campaign", "finish"),
    ],
    "launch for a user who lost the role": [
        Step("launch_run", "until-pending", {"fleet": "shop", "user": "olga"}),
        Step("reduce_role", "one-tick", {"user": "olga", "change": "limit-to-lab"}),
    ],
}
