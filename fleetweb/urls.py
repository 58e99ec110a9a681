from django.urls import include, path

from apps.web import probes

urlpatterns = [
    *probes.urlpatterns,
    path("api/v1/", include("apps.api.urls")),
    path("", include("apps.web.urls")),
]
handler404 = "apps.web.errors.not_found"
handler500 = "apps.web.errors.render_server_error"
