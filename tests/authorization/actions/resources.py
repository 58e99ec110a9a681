"""Actions on fleets, members, strategies, profiles, windows and the Nexus cluster."""

from apps.clusters.models import Cluster
from apps.fleets.models import Member
from apps.simulator.builder import REGION, SUBSCRIPTION
from apps.strategies.models import Profile, Strategy
from tests.authorization.actions.registry import OPERATORS, action
from tests.authorization.actions.runs import choose_fleet, choose_strategy, get_fleets
from tests.authorization.estate import ADMIN, STAGES

GROUPS = ["canary", "prod"]
PROFILES = "auto-upgrade-profiles"
WINDOW = "aksManagedAutoUpgradeSchedule"


def get_resources(model):
    return {row.name: row for row in model.objects.present().order_by("pk")}


@action("estate")
def create_fleet(session, choose):
    location = {"subscription": SUBSCRIPTION, "resource_group": "fleets", "location": REGION}
    name = session.create_name("fleet")
    session.send(choose("user", OPERATORS), "post", "fleets/", name=name, **location)


@action("estate")
def edit_fleet(session, choose):
    fleet, tags = choose_fleet(choose), {"revision": session.create_name("tag")}
    session.send(choose("user", OPERATORS), "patch", f"fleets/{fleet.pk}/", tags=tags)


@action("estate")
def delete_fleet(session, choose):
    fleet = choose("fleet", get_fleets())
    session.send(ADMIN, "delete", f"fleets/{fleet.pk}/", confirm=fleet.name)


@action("membership")
def remove_member(session, choose):
    member = choose("member", get_resources(Member))
    session.send(choose("user", OPERATORS), "delete", f"members/{member.pk}/")


@action("membership", "estate", weight=6)
def join_cluster(session, choose):
    member_clusters = Member.objects.present().values("cluster")
    clusters = Cluster.objects.exclude(kind="nexus").exclude(pk__in=member_clusters)
    cluster_id = choose("cluster", dict(clusters.order_by("name").values_list("name", "pk")))
    body = {"fleet": choose("fleet", get_fleets()).pk, "group": choose("group", GROUPS)}
    session.send(choose("user", OPERATORS), "post", "members/", cluster=cluster_id, **body)


@action("membership", weight=2, boost_when="freeze exists")
def move_member(session, choose):
    """Remove a member, wait until it has left, and join its cluster to another fleet."""
    member, user = choose("member", get_resources(Member)), choose("user", OPERATORS)
    others = {name: fleet for name, fleet in get_fleets().items() if fleet.pk != member.fleet_id}
    body = {"fleet": choose("fleet", others).pk, "group": choose("group", GROUPS)}
    if session.send(user, "delete", f"members/{member.pk}/"):
        session.installation.run_until_idle()
        session.send(user, "post", "members/", cluster=member.cluster_id, **body)


@action("membership", "profiles")
def regroup_member(session, choose):
    member, user = choose("member", get_resources(Member)), choose("user", OPERATORS)
    group = choose("group", [group for group in GROUPS if group != member.group])
    session.send(user, "patch", f"members/{member.pk}/", group=group)


@action("membership")
def regroup_all_members(session, choose):
    body = {"fleet": choose_fleet(choose).pk, "group": choose("group", GROUPS), "filter": {}}
    session.send(choose("user", OPERATORS), "post", "members/bulk-edit/", **body)


@action("estate")
def create_strategy(session, choose):
    body = {"fleet": choose_fleet(choose).pk, "stages": choose("stages", STAGES)}
    name = session.create_name("strategy")
    session.send(choose("user", OPERATORS), "post", "strategies/", name=name, **body)


@action("estate", "profiles", weight=2)
def edit_strategy(session, choose):
    strategy, stages = choose("strategy", get_resources(Strategy)), choose("stages", STAGES)
    session.send(choose("user", OPERATORS), "patch", f"strategies/{strategy.pk}/", stages=stages)


@action("estate")
def delete_strategy(session, choose):
    strategy = choose("strategy", get_resources(Strategy))
    session.send(choose("user", OPERATORS), "delete", f"strategies/{strategy.pk}/")


@action("profiles", weight=3)
def create_profile(session, choose):
    fleet, user = choose_fleet(choose), choose("user", OPERATORS)
    body = {
        "name": session.create_name("profile"),
        "strategy": choose_strategy(choose, fleet),
        "disabled": choose("disabled", [False, False, False, True]),
    }
    response = session.send(user, "post", f"{PROFILES}/", fleet=fleet.pk, channel="Stable", **body)
    if response and not body["disabled"]:
        session.record_request(user, "profile.enable", response["resource_id"])


@action("profiles", weight=2)
def toggle_profile(session, choose):
    profile, user = choose("profile", get_resources(Profile)), choose("user", OPERATORS)
    response = session.send(
        user, "patch", f"{PROFILES}/{profile.pk}/", disabled=not profile.disabled
    )
    if response and profile.disabled:
        session.record_request(user, "profile.enable", profile.key)


@action("profiles")
def delete_profile(session, choose):
    profile = choose("profile", get_resources(Profile))
    session.send(choose("user", OPERATORS), "delete", f"{PROFILES}/{profile.pk}/")


@action("profiles")
def generate_run(session, choose):
    profile = choose("profile", get_resources(Profile))
    session.send(choose("user", OPERATORS), "post", f"{PROFILES}/{profile.pk}/generate/")


@action("estate", weight=2)
def set_window(session, choose):
    """The window opens two minutes after a sequence starts."""
    clusters = Cluster.objects.filter(kind="aks").order_by("name").values_list("name", "pk")
    path = f"clusters/{choose('cluster', dict(clusters))}/windows/{WINDOW}/"
    schedule = {"frequency": "weekly", "day_of_week": "Monday", "start_time": "09:02"}
    session.send(choose("user", OPERATORS), "put", path, duration_hours=4, **schedule)


@action("estate", weight=15)
def remove_window(session, choose):
    clusters = Cluster.objects.filter(kind="aks").order_by("name")
    cluster_id = choose(
        "cluster", {cluster.name: cluster.pk for cluster in clusters if cluster.windows}
    )
    session.send(choose("user", OPERATORS), "delete", f"clusters/{cluster_id}/windows/{WINDOW}/")


@action("nexus", weight=4)
def upgrade_nexus_cluster(session, choose):
    cluster, user = Cluster.objects.get(kind="nexus"), choose("user", OPERATORS)
    with session.estate.simulator.present() as azure:
        versions = azure.nexus_clusters[cluster.key].available_upgrades()
    version = choose("version", [str(version) for version in versions[:1]])
    if session.send(user, "post", f"clusters/{cluster.pk}/upgrade/", kubernetes_version=version):
        session.record_request(user, "nexus.upgrade", cluster.key)
