"""The permission matrix: who may call each URL with each method, and a body that works.

`{name}` stands for one of the estate's IDs. Every role is held on everything, except that the
outsider is an admin of one fleet that no row names. What a page posts is laid over the values that
its form comes with.
"""

from dataclasses import dataclass, replace

from tests.estates import TARGET
from tests.routes.estate import CSV, NEXUS_TARGET, WINDOW
from tests.routes.visitors import Page

ADMIN = {"admin"}
OPERATOR = {"operator", *ADMIN}
APPROVER = {"approver", *OPERATOR}
VIEWER = {"viewer", *APPROVER}
# These name nothing outside the outsider's fleet.
ANY_ADMIN, ANY_OPERATOR, SIGNED_IN = (who | {"outsider"} for who in (ADMIN, OPERATOR, VIEWER))
ANYONE = {"anonymous", *SIGNED_IN}

WHY, REASON = {"comment": "Why"}, {"reason": "Why"}
VOTE, WAIVER = {**WHY, "ticket": "CHG-1"}, {"waiver": "Why"}
GATE = {"type": "Approval", "displayName": "Go"}
STAGES = {"stages": [{"name": "all", "afterGates": [GATE], "groups": [{"name": "shop-canary"}]}]}
IDLE = {"fleet": "{idle_fleet}"}
RUN = {**IDLE, "upgrade_type": "Full", "kubernetes_version": TARGET}
FLEET = {"name": "new", "subscription": "{azure_subscription}", "resource_group": "fleets"}
FLEET |= {"location": "westeurope"}
CAMPAIGN = {"name": "New", "kubernetes_version": TARGET, "deadline": "2027-03-31"}
FREEZE = {"name": "New", "scope": "{scope}", "starts_at": "2027-06-01T00:00"}
FREEZE |= {"ends_at": "2027-06-02T00:00", **REASON}
POLICY = {"name": "New", "scope": "{scope}", "instructions": "Look"}
HOOK = {"name": "New", "type": "webhook", "url": "{hook}"}
CHECK = {"name": "New", "kind": "http", "url": "{hook}", "expected_text": "ok"}
DATES = {"released": "2030-01-02", "ends": "2031-01-02", "lts_ends": "2032-01-02"}
MAPPING = {"claim": "groups", "value": "new", "role": "viewer"}
PASSWORD = "correct horse battery"
USER = {"name": "new", "role": "viewer", "password": PASSWORD}
NEW_PASSWORD = {"password1": "another horse battery", "password2": "another horse battery"}
FILE = b'{"stages": [{"name": "all", "groups": [{"name": "shop-canary"}]}]}'

API = [
    ("GET", "", SIGNED_IN),
    ("GET", "schema/", SIGNED_IN),
    ("GET", "docs/", SIGNED_IN),
    ("GET", "overview/", SIGNED_IN),
    ("GET", "estate/", SIGNED_IN),
    ("GET", "search/?q=ho", SIGNED_IN),
    ("GET", "subscriptions/", SIGNED_IN),
    ("GET", "subscriptions/{subscription}/", VIEWER),
    ("GET", "sync/", SIGNED_IN),
    ("POST", "sync/", APPROVER | {"outsider"}),
    ("GET", "sync/{reading}/", VIEWER),
    ("GET", "operations/", SIGNED_IN),
    ("GET", "operations/{operation}/", VIEWER),
    ("POST", "operations/{operation}/cancel/", OPERATOR, WHY),
    ("GET", "audit/", SIGNED_IN),
    ("GET", "audit/{entry}/", VIEWER),
    # Fleets and members
    ("GET", "fleets/", SIGNED_IN),
    ("POST", "fleets/", OPERATOR, FLEET),
    ("GET", "fleets/{fleet}/", VIEWER),
    ("PATCH", "fleets/{fleet}/", OPERATOR, {"tags": {"owner": "us"}}),
    ("DELETE", "fleets/{idle_fleet}/?confirm=shop-idle", ADMIN),
    ("GET", "fleets/{fleet}/export/?to=bicep&accept_loss=true", VIEWER),
    ("POST", "fleets/{idle_fleet}/groups/preview/", VIEWER, CSV),
    ("POST", "fleets/{idle_fleet}/groups/", OPERATOR, CSV),
    ("GET", "members/", SIGNED_IN),
    ("POST", "members/", OPERATOR, {**IDLE, "cluster": "{loose}", "labels": {"a": "b"}}),
    ("GET", "members/{member}/", VIEWER),
    ("PATCH", "members/{member}/", OPERATOR, {"group": "other"}),
    ("DELETE", "members/{member}/", OPERATOR),
    ("POST", "members/bulk-join/", OPERATOR, {**IDLE, "clusters": ["{loose}"]}),
    ("POST", "members/bulk-edit/", OPERATOR, {**IDLE, "filter": {"q": "prod"}, "group": "other"}),
    ("POST", "members/bulk-leave/", OPERATOR, {**IDLE, "filter": {}}),
    # Clusters
    ("GET", "clusters/", SIGNED_IN),
    ("GET", "clusters/{cluster}/", VIEWER),
    ("GET", "clusters/{nexus}/", VIEWER),
    ("GET", "clusters/{cluster}/history/", VIEWER),
    ("POST", "clusters/{nexus}/upgrade/", OPERATOR, {"kubernetes_version": NEXUS_TARGET, **WHY}),
    ("PUT", "clusters/{cluster}/windows/{window}/", OPERATOR, WINDOW),
    ("DELETE", "clusters/{cluster}/windows/{window}/", OPERATOR),
    ("POST", "clusters/windows/{window}/set/", OPERATOR, {"clusters": ["{cluster}"], **WINDOW}),
    ("POST", "clusters/windows/{window}/remove/", OPERATOR, {"clusters": ["{cluster}"]}),
    ("GET", "support-calendar/", SIGNED_IN),
    ("PUT", "support-calendar/1.50/", ADMIN, DATES | WHY),
    ("DELETE", "support-calendar/1.50/", ADMIN),
    # Strategies and profiles
    ("GET", "strategies/", SIGNED_IN),
    ("POST", "strategies/", OPERATOR, {**IDLE, "name": "new", **STAGES}),
    ("POST", "strategies/import/?fleet={fleet}&name=new", OPERATOR, FILE),
    ("POST", "strategies/placement/", VIEWER, IDLE | STAGES),
    ("GET", "strategies/starter/?fleet={fleet}", VIEWER),
    ("GET", "strategies/{strategy}/", VIEWER),
    ("PATCH", "strategies/{unused_strategy}/", OPERATOR, STAGES),
    ("DELETE", "strategies/{unused_strategy}/", OPERATOR),
    ("GET", "strategies/{strategy}/export/?to=stages", VIEWER),
    ("GET", "auto-upgrade-profiles/", SIGNED_IN),
    ("POST", "auto-upgrade-profiles/", OPERATOR, {**IDLE, "name": "new", "channel": "Rapid"}),
    ("GET", "auto-upgrade-profiles/{profile}/", VIEWER),
    ("PATCH", "auto-upgrade-profiles/{profile}/", OPERATOR, {"channel": "Rapid"}),
    ("DELETE", "auto-upgrade-profiles/{profile}/", OPERATOR),
    ("POST", "auto-upgrade-profiles/{profile}/generate/", OPERATOR),
    # Runs
    ("POST", "previews/", VIEWER, RUN),
    ("POST", "previews/fit/", VIEWER, {**RUN, "deadline": "2027-03-31"}),
    ("POST", "previews/evaluate/", OPERATOR, RUN),
    ("GET", "runs/", SIGNED_IN),
    ("POST", "runs/", OPERATOR, {**RUN, "name": "new"}),
    ("GET", "runs/{run}/", VIEWER),
    ("GET", "runs/{failed}/", VIEWER),
    ("PATCH", "runs/{unstarted}/", OPERATOR, STAGES),
    ("DELETE", "runs/{stopped}/", OPERATOR),
    ("GET", "runs/{run}/timeline/", VIEWER),
    ("GET", "runs/{run}/report/", VIEWER),
    ("POST", "runs/{run}/preview/", VIEWER, {"deadline": "2027-03-31"}),
    ("POST", "runs/{unstarted}/recheck/", OPERATOR, {}),
    ("POST", "runs/{unstarted}/start/", OPERATOR, WAIVER),
    ("POST", "runs/{run}/stop/", OPERATOR, WHY),
    ("POST", "runs/{suspended}/keep-stopped/", OPERATOR, WHY),
    ("POST", "runs/{run}/skip/", OPERATOR, {"targets": [{"type": "Stage", "name": "prod"}]}),
    ("POST", "runs/{finished}/catch-up/", OPERATOR),
    ("POST", "runs/{failed}/dismiss/", OPERATOR, WHY),
    # Approvals
    ("GET", "gates/", SIGNED_IN),
    ("GET", "gates/{gate}/", VIEWER),
    ("POST", "gates/{gate}/approve/", APPROVER, VOTE),
    ("POST", "gates/{gate}/reject/", APPROVER, WHY),
    ("POST", "gates/{rejected}/reopen/", APPROVER, WHY),
    ("POST", "gates/{gate}/override/", ADMIN, WHY),
    ("GET", "approvals/", SIGNED_IN),
    ("GET", "approvals/{request}/", VIEWER),
    ("POST", "approvals/{request}/approve/", APPROVER, VOTE),
    ("POST", "approvals/{request}/reject/", APPROVER, WHY),
    ("POST", "approvals/{request}/override/", ADMIN, WHY),
    ("GET", "policies/", SIGNED_IN),
    ("POST", "policies/", ADMIN, POLICY),
    ("GET", "policies/{policy}/", VIEWER),
    ("PATCH", "policies/{policy}/", ADMIN, {"approvers": ["admin", "operator"]}),
    ("DELETE", "policies/{policy}/", ADMIN),
    ("POST", "policies/{policy}/reset/", ADMIN),
    ("GET", "checks/", ADMIN),
    ("POST", "checks/", ADMIN, CHECK),
    ("GET", "checks/{check}/", ADMIN),
    ("PATCH", "checks/{check}/", ADMIN, {"name": "Other"}),
    ("DELETE", "checks/{check}/", ADMIN),
    # Campaigns and the calendar
    ("GET", "campaigns/", SIGNED_IN),
    ("POST", "campaigns/", OPERATOR, {**CAMPAIGN, "fleets": [IDLE]}),
    ("GET", "campaigns/offers/", SIGNED_IN),
    ("GET", "campaigns/{campaign}/", VIEWER),
    ("GET", "campaigns/{campaign}/clusters/", VIEWER),
    ("GET", "campaigns/{campaign}/report/", VIEWER),
    ("POST", "campaigns/{draft}/start/", OPERATOR, WAIVER),
    ("POST", "campaigns/{campaign}/pause/", OPERATOR, WHY),
    ("POST", "campaigns/{paused}/resume/", OPERATOR, WAIVER),
    ("POST", "campaigns/{campaign}/cancel/", OPERATOR, WHY),
    ("POST", "campaigns/{draft}/replan/", OPERATOR, {"deadline": "2027-04-30"}),
    ("POST", "campaigns/{draft}/recheck/", OPERATOR),
    ("POST", "campaigns/{paused}/reschedule/", OPERATOR, {"start_at": "2027-02-02T09:00"}),
    ("DELETE", "campaigns/{draft}/", OPERATOR),
    ("POST", "campaigns/{draft}/exclude/", OPERATOR, {"clusters": ["{cluster}"], **WHY}),
    ("GET", "calendar/", SIGNED_IN),
    ("POST", "calendar/feed/", SIGNED_IN),
    ("DELETE", "calendar/feed/", SIGNED_IN),
    # Freezes and incidents
    ("GET", "freezes/", SIGNED_IN),
    ("POST", "freezes/", ADMIN, FREEZE),
    ("GET", "freezes/{freeze}/", VIEWER),
    ("PATCH", "freezes/{freeze}/", ADMIN, {"name": "Other", "time_zone": "UTC"}),
    ("DELETE", "freezes/{freeze}/", ADMIN, WHY),
    ("POST", "freezes/{freeze}/end/", ADMIN, WHY),
    ("GET", "freezes/{freeze}/holds/", VIEWER),
    ("GET", "incidents/", SIGNED_IN),
    ("POST", "incidents/", OPERATOR, IDLE | REASON),
    ("GET", "incidents/{incident}/", VIEWER),
    # Notifications
    ("GET", "destinations/", ADMIN),
    ("POST", "destinations/", ADMIN, HOOK),
    ("GET", "destinations/{destination}/", ADMIN),
    ("PATCH", "destinations/{destination}/", ADMIN, {"owners": ["us"]}),
    ("DELETE", "destinations/{destination}/", ADMIN),
    ("POST", "destinations/{destination}/test/", ADMIN),
    ("GET", "deliveries/", ADMIN),
    ("GET", "deliveries/{delivery}/", ADMIN),
    ("POST", "deliveries/{delivery}/retry/", ADMIN),
    # People
    ("GET", "me/", SIGNED_IN),
    ("PATCH", "me/", SIGNED_IN, {"time_zone": "Europe/Oslo"}),
    ("GET", "users/", ADMIN),
    ("POST", "users/", ADMIN, USER),
    ("GET", "users/{user}/", ADMIN),
    ("PATCH", "users/{user}/", ADMIN, {"roles": [{"role": "admin", "scope": "{scope}"}]}),
    ("DELETE", "users/{user}/", ADMIN),
    ("GET", "role-mappings/", ADMIN),
    ("POST", "role-mappings/", ADMIN, MAPPING),
    ("GET", "role-mappings/{mapping}/", ADMIN),
    ("PATCH", "role-mappings/{mapping}/", ADMIN, {"role": "admin"}),
    ("DELETE", "role-mappings/{mapping}/", ADMIN),
    ("GET", "tokens/", SIGNED_IN),
    ("POST", "tokens/", SIGNED_IN, {"name": "Mine"}),
    ("POST", "tokens/", ADMIN, {"name": "Another's", "user": "{user}"}),
    ("GET", "tokens/{token}/", ADMIN),
    ("DELETE", "tokens/{token}/", ADMIN),
]

PAGES = [
    ("GET", "healthz", ANYONE),
    ("GET", "readyz", ANYONE),
    ("GET", "calendar/feed/{feed}", ANYONE),
    ("GET", "accounts/inactive/", ANYONE),
    ("GET POST", "accounts/login/", ANYONE, {"login": "viewer", "password": PASSWORD}),
    ("GET POST", "accounts/logout/", ANYONE),
    ("GET POST", "accounts/password/", SIGNED_IN, {"oldpassword": PASSWORD, **NEW_PASSWORD}),
    # No role opens these. Each needs a setting or a secret of its own.
    ("GET", "metrics", set()),
    ("GET", "accounts/sso/", set()),
    ("GET", "accounts/sso/callback/", set()),
    ("POST", "accounts/sample/", set(), {"user": "admin"}),
    ("GET POST", "setup/guess/", set(), {"name": "new", "password": PASSWORD, "again": PASSWORD}),
    # The frame
    ("GET", "", SIGNED_IN),
    ("GET", "pulse/", SIGNED_IN),
    ("GET", "search/?q=ho", SIGNED_IN),
    ("GET", "sync/", SIGNED_IN),
    ("GET", "sync/{subscription}/", SIGNED_IN),
    ("POST", "sync/now/", APPROVER | {"outsider"}),
    ("GET", "activity/", SIGNED_IN),
    ("GET", "activity/audit/", SIGNED_IN),
    # Fleets and members
    ("GET", "fleets/", SIGNED_IN),
    ("GET POST", "fleets/new/", OPERATOR, FLEET),
    ("GET", "fleets/{fleet}/", VIEWER),
    ("GET", "fleets/{fleet}/settings/", VIEWER),
    ("GET POST", "fleets/{fleet}/edit/", OPERATOR, {"tags": "owner=us"}),
    ("GET POST", "fleets/{idle_fleet}/delete/", ADMIN, {"confirm": "shop-idle"}),
    ("GET POST", "fleets/{fleet}/export/", VIEWER, {"accept_loss": "on"}),
    ("GET POST", "fleets/members/{member}/edit/", OPERATOR, {"group": "other"}),
    ("GET POST", "fleets/{fleet}/members/edit/?id={member}", OPERATOR, {"set_labels": "a=b"}),
    ("GET POST", "fleets/{fleet}/members/remove/?id={member}", OPERATOR),
    ("GET", "fleets/{fleet}/join/", OPERATOR),
    ("GET POST", "fleets/{fleet}/join/confirm/?id={loose}", OPERATOR),
    (
        "GET POST",
        "fleets/{idle_fleet}/groups/",
        OPERATOR,
        {"changes": CSV.decode(), "confirmed": "{regrouping}"},
    ),
    ("GET", "fleets/{busy_fleet}/batches/{member_batch}/", VIEWER),
    # Clusters
    ("GET", "clusters/", SIGNED_IN),
    ("GET", "clusters/estate/", SIGNED_IN),
    ("GET", "clusters/{cluster}/", VIEWER),
    ("GET", "clusters/{nexus}/", VIEWER),
    (
        "GET POST",
        "clusters/{nexus}/upgrade/",
        OPERATOR,
        {"kubernetes_version": NEXUS_TARGET, "name": "shop-edge", **REASON},
    ),
    ("GET", "clusters/windows/", SIGNED_IN),
    ("GET POST", "clusters/{cluster}/windows/{window}/", OPERATOR, WINDOW),
    ("GET POST", "clusters/{cluster}/windows/{window}/remove/", OPERATOR),
    ("GET POST", "clusters/windows/change/?window={window}&id={cluster}", OPERATOR, WINDOW),
    ("GET", "clusters/windows/batches/{window_batch}/", VIEWER),
    ("GET", "clusters/support/", SIGNED_IN),
    ("GET POST", "clusters/support/correct/?minor=1.50", ADMIN, DATES | REASON),
    ("GET POST", "clusters/support/1.50/reset/", ADMIN),
    # Strategies and profiles
    ("GET", "fleets/{fleet}/strategies/", VIEWER),
    (
        "GET POST",
        "fleets/{fleet}/strategies/new/?draft={save}",
        OPERATOR,
        {"do": "save", "name": "new"},
    ),
    ("GET", "fleets/strategies/{strategy}/", VIEWER),
    (
        "GET POST",
        "fleets/strategies/{unused_strategy}/edit/",
        OPERATOR,
        {"do": "save"},
    ),
    ("GET POST", "fleets/strategies/{unused_strategy}/delete/", OPERATOR),
    ("GET POST", "fleets/strategies/{strategy}/export/", VIEWER),
    ("GET", "fleets/{fleet}/profiles/", VIEWER),
    ("GET POST", "fleets/{idle_fleet}/profiles/new/", OPERATOR, {"name": "new"}),
    ("GET POST", "fleets/profiles/{profile}/edit/", OPERATOR, {"channel": "Rapid"}),
    ("GET POST", "fleets/profiles/{disabled_profile}/enable/", OPERATOR),
    ("GET POST", "fleets/profiles/{profile}/disable/", OPERATOR),
    ("GET POST", "fleets/profiles/{profile}/delete/", OPERATOR),
    ("GET POST", "fleets/profiles/{profile}/generate/", OPERATOR),
    ("GET", "fleets/{idle_fleet}/generated/{generating}/", VIEWER),
    # Runs
    ("GET", "runs/", SIGNED_IN),
    ("GET", "fleets/{fleet}/runs/", VIEWER),
    ("GET", "runs/new/", SIGNED_IN),
    ("GET POST", "runs/new/{idle_fleet}/", OPERATOR, {"step": "evaluate"}),
    ("GET", "runs/{run}/", VIEWER),
    ("GET", "runs/{failed}/", VIEWER),
    ("GET", "runs/{failed}/members/shop-stuck/", VIEWER),
    ("GET", "runs/{run}/outlook/", VIEWER),
    ("GET", "runs/{run}/timeline/", VIEWER),
    ("GET", "runs/{run}/report/", VIEWER),
    ("GET POST", "runs/{unstarted}/edit/", OPERATOR, {"do": "save"}),
    ("GET POST", "runs/{unstarted}/recheck/", OPERATOR, {}),
    ("GET POST", "runs/{unstarted}/start/", OPERATOR, WAIVER),
    ("GET POST", "runs/{run}/stop/", OPERATOR, REASON),
    ("GET POST", "runs/{suspended}/keep-stopped/", OPERATOR, WHY),
    ("GET POST", "activity/{operation}/cancel/", OPERATOR, WHY),
    ("GET POST", "runs/{run}/skip/?type=Stage&name=prod", OPERATOR, REASON),
    ("GET POST", "runs/{stopped}/delete/", OPERATOR),
    ("POST", "runs/{finished}/catch-up/", OPERATOR),
    ("GET POST", "runs/{failed}/dismiss/", OPERATOR, REASON),
    # Approvals
    ("GET", "approvals/", SIGNED_IN),
    ("GET POST", "approvals/{gate}/approve/", APPROVER, VOTE),
    ("GET POST", "approvals/{gate}/reject/", APPROVER, WHY),
    ("GET POST", "approvals/{rejected}/reopen/", APPROVER, WHY),
    ("GET POST", "approvals/{gate}/override/", ADMIN, WHY),
    ("GET POST", "approvals/requests/{request}/approve/", APPROVER, VOTE),
    ("GET POST", "approvals/requests/{request}/reject/", APPROVER, WHY),
    ("GET POST", "approvals/requests/{request}/override/", ADMIN, WHY),
    ("GET", "settings/", SIGNED_IN),
    ("GET", "settings/policies/new/", ANY_ADMIN),
    ("POST", "settings/policies/new/", ADMIN, POLICY | {"approvers": []}),
    ("GET POST", "settings/policies/{policy}/", ADMIN, {"name": "Other", "approvers": []}),
    ("GET POST", "settings/policies/{policy}/reset/", ADMIN),
    ("GET POST", "settings/policies/{policy}/delete/", ADMIN),
    ("GET", "settings/checks/", ADMIN),
    ("GET POST", "settings/checks/new/", ADMIN, CHECK),
    ("GET POST", "settings/checks/{check}/", ADMIN, {"name": "Other"}),
    ("GET POST", "settings/checks/{check}/delete/", ADMIN),
    # Campaigns and the calendar
    ("GET", "campaigns/", SIGNED_IN),
    ("GET", "campaigns/new/", ANY_OPERATOR),
    ("POST", "campaigns/new/", OPERATOR, CAMPAIGN | IDLE),
    ("GET", "campaigns/{campaign}/", VIEWER),
    ("GET", "campaigns/{draft}/readiness/", VIEWER),
    ("GET", "campaigns/{draft}/clusters/", VIEWER),
    ("GET", "campaigns/{campaign}/report/", VIEWER),
    ("GET POST", "campaigns/{draft}/start/", OPERATOR, WAIVER),
    ("GET POST", "campaigns/{campaign}/pause/", OPERATOR, REASON),
    ("GET POST", "campaigns/{paused}/resume/", OPERATOR, WAIVER),
    ("GET POST", "campaigns/{campaign}/cancel/", OPERATOR, REASON),
    ("GET POST", "campaigns/{draft}/replan/", OPERATOR),
    ("GET POST", "campaigns/{draft}/recheck/", OPERATOR),
    ("GET POST", "campaigns/{paused}/reschedule/", OPERATOR),
    ("GET POST", "campaigns/{draft}/delete/", OPERATOR),
    ("GET POST", "campaigns/{draft}/exclude/{cluster}/", OPERATOR, REASON),
    ("GET", "calendar/", SIGNED_IN),
    ("GET POST", "calendar/subscribe/", SIGNED_IN),
    # Freezes and incidents
    ("GET", "freezes/", SIGNED_IN),
    ("GET", "freezes/new/", ANY_ADMIN),
    ("POST", "freezes/new/", ADMIN, FREEZE),
    ("GET", "freezes/{freeze}/", VIEWER),
    ("GET POST", "freezes/{freeze}/edit/", ADMIN, {"name": "Other", **WHY}),
    ("GET POST", "freezes/{freeze}/end/", ADMIN, WHY),
    ("GET POST", "freezes/{freeze}/delete/", ADMIN, WHY),
    ("GET POST", "incidents/new/", ANY_OPERATOR, REASON),
    ("GET POST", "incidents/new/?fleet={fleet}", OPERATOR, REASON),
    ("GET", "incidents/{incident}/", VIEWER),
    # Notifications
    ("GET", "settings/notifications/", ADMIN),
    ("GET POST", "settings/notifications/new/", ADMIN, HOOK),
    ("GET POST", "settings/notifications/{destination}/edit/", ADMIN, {"owners": "us"}),
    ("GET POST", "settings/notifications/{destination}/remove/", ADMIN),
    ("POST", "settings/notifications/{destination}/test/", ADMIN),
    ("GET POST", "settings/notifications/messages/{delivery}/retry/", ADMIN),
    # People
    ("GET", "account/", SIGNED_IN),
    ("GET POST", "account/time-zone/", SIGNED_IN, {"time_zone": "Europe/Oslo"}),
    ("GET POST", "account/tokens/new/", SIGNED_IN, {"name": "Mine"}),
    ("GET POST", "account/tokens/{token}/revoke/", ADMIN),
    ("GET", "settings/tokens/", ADMIN),
    ("GET", "settings/users/", ADMIN),
    ("GET POST", "settings/users/new/", ADMIN, USER),
    ("GET POST", "settings/users/new-service/", ADMIN, {"name": "new"}),
    ("GET", "settings/users/{user}/", ADMIN),
    ("GET POST", "settings/users/{user}/roles/new/", ADMIN, {"role": "admin"}),
    ("GET POST", "settings/users/{user}/roles/{grant}/remove/", ADMIN),
    ("GET POST", "settings/users/{user}/tokens/new/", ADMIN, {"name": "Another's"}),
    ("GET POST", "settings/users/{user}/activate/", ADMIN),
    ("GET POST", "settings/users/{user}/deactivate/", ADMIN),
    ("GET POST", "settings/users/{user}/delete/", ADMIN),
    ("GET", "settings/role-mappings/", ADMIN),
    ("GET POST", "settings/role-mappings/new/", ADMIN, MAPPING),
    ("GET POST", "settings/role-mappings/{mapping}/edit/", ADMIN, {"role": "admin"}),
    ("GET POST", "settings/role-mappings/{mapping}/delete/", ADMIN),
]


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    allowed: set
    body: object

    def __str__(self):
        return f"{self.method} {self.url}"

    @property
    def is_api(self):
        return self.url.startswith("/api/")

    def with_form_of(self, visitor):
        if self.is_api or self.method == "GET":
            return self
        form = Page(visitor.send("GET", self.url).text, self.url).form
        return replace(self, body=(form or {}) | (self.body or {}))


def calls(ids):
    return [
        Call(
            method,
            fill(prefix + url, ids),
            who,
            fill(*body, ids) if body and method != "GET" else None,
        )
        for prefix, table in (("/api/v1/", API), ("/", PAGES))
        for methods, url, who, *body in table
        for method in methods.split()
    ]


def fill(value, ids):
    if isinstance(value, dict):
        return {name: fill(each, ids) for name, each in value.items()}
    if isinstance(value, list):
        return [fill(each, ids) for each in value]
    return value.format_map(ids) if isinstance(value, str) else value
