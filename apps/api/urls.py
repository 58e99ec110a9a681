from django.conf import settings
from django.urls import path
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.routers import DefaultRouter

from apps.api import (
    activity,
    approvals,
    campaigns,
    clusters,
    estate,
    files,
    fleets,
    freezes,
    gates,
    members,
    notifications,
    overview,
    people,
    policies,
    previews,
    profiles,
    reports,
    runs,
    search,
    strategies,
    sync,
)

app_name = "api"

router = DefaultRouter()
router.include_format_suffixes = False
for prefix, endpoint in {
    "fleets": fleets.Fleets,
    "members": members.Members,
    "clusters": clusters.Clusters,
    "strategies": strategies.Strategies,
    "auto-upgrade-profiles": profiles.Profiles,
    "runs": runs.Runs,
    "previews": previews.Previews,
    "campaigns": campaigns.Campaigns,
    "gates": gates.Gates,
    "approvals": approvals.Approvals,
    "policies": policies.Policies,
    "checks": policies.Checks,
    "operations": activity.Operations,
    "audit": activity.Audit,
    "subscriptions": sync.Subscriptions,
    "sync": sync.Sync,
}.items():
    router.register(prefix, endpoint, basename=prefix)

# Swagger UI styles itself inline and draws its icons from data URLs.
allow_swagger = csp_override(
    settings.SECURE_CSP
    | {"style-src": [CSP.SELF, CSP.UNSAFE_INLINE], "img-src": [CSP.SELF, "data:"]}
)

urlpatterns = [
    *router.urls,
    *estate.urlpatterns,
    *files.urlpatterns,
    *campaigns.urlpatterns,
    *freezes.urlpatterns,
    *notifications.urlpatterns,
    *people.urlpatterns,
    *reports.urlpatterns,
    *search.urlpatterns,
    path("overview/", overview.Overview.as_view({"get": "show"}), name="overview"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path(
        "docs/",
        allow_swagger(SpectacularSwaggerSplitView.as_view(url_name="api:schema")),
        name="docs",
    ),
]
