from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import path, reverse

from apps.clusters import access, upgrades
from apps.clusters.models import Cluster
from apps.web.clusters import cluster_or_404
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import Prose
from apps.web.kit.http import Request


class UpgradeForm(forms.Form):
    # Not a choice field: the service says why a version is no longer on offer.
    kubernetes_version = forms.CharField(label="Version", widget=forms.Select)
    reason = Prose("Reason")
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, data: Any, cluster: Cluster) -> None:
        super().__init__(data)
        self.cluster = cluster
        offers = cluster.as_nexus.offers if cluster.as_nexus else []
        self.fields["kubernetes_version"].widget.choices = [
            ("", "Choose a version"),
            *((it.version, f"{it.version}{' (preview)' if it.preview else ''}") for it in offers),
        ]
        self.fields["name"].label = f"Type {cluster.name} to confirm"

    def clean_name(self) -> None:
        if self.cleaned_data["name"] != self.cluster.name:
            raise forms.ValidationError(f"That is not {self.cluster.name}.")


def upgrade(request: Request, pk: int) -> HttpResponse:
    cluster = cluster_or_404(request, pk)
    access.require_operator(request.user, cluster)
    return dialog(
        request,
        title=f"Upgrade {cluster.name}?",
        button="Upgrade now",
        body="nexus/_confirm.html",
        context={"cluster": cluster},
        form=UpgradeForm(posted(request), cluster),
        act=lambda values: upgrades.upgrade_nexus(
            cluster, values["kubernetes_version"], actor=request.user, reason=values["reason"]
        ),
        back=reverse("cluster", args=[pk]),
        danger=True,
        refusal=upgrades.why_not_upgrade(cluster),
    )


urlpatterns = [path("clusters/<int:pk>/upgrade/", upgrade, name="upgrade_nexus")]
