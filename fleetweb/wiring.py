"""Every kind of write to Azure and of approval request, in one list each."""

from apps.accounts.models import Role
from apps.approvals import ballots
from apps.approvals.models import Ballot
from apps.authorization import approval, cluster_effects, profile_effects, run_effects
from apps.authorization.services import authorize_operation
from apps.campaigns import approval as campaign_approval
from apps.campaigns import following
from apps.clusters import access, upgrades, windows
from apps.clusters import writes as cluster_writes
from apps.evidence import evaluation
from apps.fleets import rules as fleets
from apps.fleets import writes as fleet_writes
from apps.incidents import freezing, restoring, stopping
from apps.incidents import rules as incidents
from apps.incidents import writes as incident_writes
from apps.operations import registry
from apps.operations.effects import get_no_clusters
from apps.operations.models import Operation
from apps.operations.registry import OperationKind
from apps.runs import editing, fleet_guards, gates, profile_runs
from apps.runs import rules as runs
from apps.runs import writes as run_writes
from apps.strategies import profile_writes, profiles
from apps.strategies import writes as strategy_writes

Lane = Operation.Lane

RUN_KINDS = (
    OperationKind(
        name=runs.CREATE,
        steps=(run_writes.CreateRun, run_writes.SkipExcluded, run_writes.CheckPlan),
        get_affected_clusters=get_no_clusters,
        lane=Lane.RUNS,
        lock_subject=run_writes.lock_run,
        on_finish=run_writes.clean_up_failed_creation,
    ),
    OperationKind(
        name=runs.LAUNCH,
        steps=(run_writes.CreateRun, run_writes.SkipExcluded, run_writes.Start),
        get_affected_clusters=run_effects.get_started_clusters,
        lane=Lane.RUNS,
        conflict_checks=(run_writes.get_stop_conflict,),
        lock_subject=run_writes.lock_run,
        on_finish=run_writes.clean_up_failed_creation,
    ),
    OperationKind(
        name=runs.START,
        steps=(run_writes.SkipExcluded, run_writes.Start),
        get_affected_clusters=run_effects.get_started_clusters,
        lane=Lane.RUNS,
        conflict_checks=(run_writes.get_stop_conflict, restoring.get_restore_conflict),
        lock_subject=run_writes.lock_run,
    ),
    OperationKind(
        name=runs.SKIP,
        steps=(run_writes.Skip,),
        get_affected_clusters=run_effects.get_clusters_advanced_by_skip,
        lane=Lane.RUNS,
        lock_subject=run_writes.lock_run,
    ),
    OperationKind(
        name=runs.EDIT,
        steps=(editing.EditRun, editing.SkipAgain),
        get_affected_clusters=run_effects.get_clusters_advanced_by_edit,
        lane=Lane.RUNS,
        lock_subject=run_writes.lock_run,
    ),
    OperationKind(
        name=runs.APPROVE,
        steps=(run_writes.Approve,),
        get_affected_clusters=run_effects.get_clusters_released_by_gate,
        lane=Lane.RUNS,
        required_role=Role.APPROVER,
        conflict_checks=(run_writes.get_stop_conflict,),
        lock_subject=run_writes.lock_run,
        on_finish=gates.handle_failed_approval,
    ),
    OperationKind(
        name=runs.DELETE,
        steps=(run_writes.DeleteRun,),
        get_affected_clusters=get_no_clusters,
        lane=Lane.RUNS,
    ),
    OperationKind(
        name=profile_runs.GENERATE,
        steps=(profile_runs.Generate,),
        get_affected_clusters=get_no_clusters,
    ),
)

# Nothing can refuse or delay an operation in the stop lane.
STOP_KINDS = tuple(
    OperationKind(
        name=name,
        steps=(step,),
        get_affected_clusters=get_no_clusters,
        lane=Lane.STOP,
        on_finish=freezing.flag_failed_stop,
    )
    for name, step in (
        (runs.STOP, run_writes.Stop),
        (runs.FREEZE, incident_writes.FreezeRun),
        (incidents.DISABLE, incident_writes.DisableProfile),
        (incidents.SWEEP, stopping.Sweep),
    )
)

FLEET_KINDS = (
    OperationKind(
        name=fleets.CREATE,
        steps=(fleet_writes.CreateFleet,),
        get_affected_clusters=get_no_clusters,
        on_finish=fleet_writes.finish_fleet_write,
    ),
    OperationKind(
        name=fleets.EDIT,
        steps=(fleet_writes.EditFleet,),
        get_affected_clusters=get_no_clusters,
        on_finish=fleet_writes.finish_fleet_write,
    ),
    OperationKind(
        name=fleets.DELETE,
        steps=(fleet_writes.DeleteFleet,),
        get_affected_clusters=get_no_clusters,
        conflict_checks=(lambda operation: fleet_guards.why_not_delete(operation.key),),
        on_finish=fleet_writes.finish_fleet_write,
    ),
    OperationKind(
        name=fleets.JOIN,
        steps=(fleet_writes.Join,),
        get_affected_clusters=profile_effects.get_clusters_affected_by_member,
        has_role=fleet_writes.has_role_on_fleet_and_cluster,
        on_finish=fleet_writes.finish_member_write,
    ),
    OperationKind(
        name=fleets.ASSIGN,
        steps=(fleet_writes.EditMember,),
        get_affected_clusters=profile_effects.get_clusters_affected_by_member,
        on_finish=fleet_writes.finish_member_write,
    ),
    OperationKind(
        name=fleets.LEAVE,
        steps=(fleet_writes.Leave,),
        get_affected_clusters=profile_effects.get_clusters_affected_by_member,
        on_finish=fleet_writes.finish_member_write,
    ),
)

STRATEGY_KINDS = (
    OperationKind(
        name=strategy_writes.CREATE,
        steps=(strategy_writes.CreateStrategy,),
        get_affected_clusters=get_no_clusters,
        on_finish=strategy_writes.clean_up_failed_creation,
    ),
    OperationKind(
        name=strategy_writes.EDIT,
        steps=(strategy_writes.EditStrategy,),
        get_affected_clusters=profile_effects.get_clusters_affected_by_strategy,
    ),
    OperationKind(
        name=strategy_writes.DELETE,
        steps=(strategy_writes.DeleteStrategy,),
        get_affected_clusters=profile_effects.get_clusters_affected_by_strategy,
    ),
    OperationKind(
        name=profiles.CREATE,
        steps=(profile_writes.CreateProfile,),
        get_affected_clusters=profile_effects.get_clusters_started_by_profile,
        on_finish=profile_writes.finish_profile_write,
    ),
    OperationKind(
        name=profiles.EDIT,
        steps=(incident_writes.EditHeldProfile,),
        get_affected_clusters=profile_effects.get_clusters_started_by_profile,
        conflict_checks=(restoring.get_restore_conflict,),
        on_finish=profile_writes.finish_profile_write,
    ),
    OperationKind(
        name=profiles.DELETE,
        steps=(profile_writes.DeleteProfile,),
        get_affected_clusters=get_no_clusters,
        on_finish=profile_writes.finish_profile_write,
    ),
)

CLUSTER_KINDS = (
    *(
        OperationKind(
            name=name,
            steps=(cluster_writes.ChangeWindow,),
            get_affected_clusters=cluster_effects.get_cluster_affected_by_window,
            has_role=access.has_role_on_target,
        )
        for name in (windows.SET, windows.REMOVE)
    ),
    OperationKind(
        name=upgrades.UPGRADE,
        steps=(cluster_writes.RequestUpgrade, cluster_writes.FollowNodes),
        get_affected_clusters=cluster_effects.get_cluster_started_by_nexus_upgrade,
        lane=Lane.RUNS,
        has_role=access.has_role_on_target,
    ),
    OperationKind(
        name=evaluation.EVALUATE,
        steps=(evaluation.Evaluate,),
        get_affected_clusters=get_no_clusters,
        has_role=access.has_role_on_target,
    ),
)

OPERATION_KINDS = (*RUN_KINDS, *STOP_KINDS, *FLEET_KINDS, *STRATEGY_KINDS, *CLUSTER_KINDS)

BALLOT_HANDLERS: dict[str, ballots.Owner] = {
    Ballot.Kind.GATE: gates.BALLOT_HANDLER,
    Ballot.Kind.OPERATION: approval.BALLOT_HANDLER,
    Ballot.Kind.CAMPAIGN: campaign_approval.BALLOT_HANDLER,
}


def configure_apps() -> None:
    registry.configure(OPERATION_KINDS, authorize_operation)
    ballots.owners.update(BALLOT_HANDLERS)
    following.resuming[:] = [restoring.is_resume_planned]
